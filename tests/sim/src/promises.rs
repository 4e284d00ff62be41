//! Two promises that a history of single calls cannot show: a batch's order, and a floor.

use std::collections::BTreeMap;

use pawl_protocol::{Counter, Op};

use crate::{
    agenda::Micros,
    callers::{Request, Returned},
};

/// A call on a counter that was answered.
struct Answered {
    request: Request,
    counter: Counter,
    /// Where the counter stood at most before it, and where it stood after.
    before: u64,
    after: u64,
}

fn answered(call: &Returned) -> Option<Answered> {
    let Op { counter, count, .. } = call.request.want.op()?;
    let after = call.outcome.ok()?;
    Some(Answered { request: call.request, counter, before: after - u64::from(count), after })
}

/// Within a batch, the calls on one counter get rising values.
pub fn check_batches(calls: &[Returned]) -> Result<(), String> {
    let mut calls = Vec::from_iter(calls.iter().filter_map(answered));
    calls.sort_by_key(|call| (call.request.batch, call.counter, call.request.ticket));
    for (first, second) in calls.iter().zip(calls.iter().skip(1)) {
        if (first.request.batch, first.counter) == (second.request.batch, second.counter)
            && second.before < first.after
        {
            return Err(format!(
                "in one batch, {:?} gave {} and then {} (tickets {} and {})",
                first.counter,
                first.after,
                second.after,
                first.request.ticket.0,
                second.request.ticket.0
            ));
        }
    }
    Ok(())
}

/// A call that begins after a floor was shown takes only values above it, and reads none below it.
pub fn check_floors(calls: &[Returned], shown: &BTreeMap<u64, Micros>) -> Result<(), String> {
    let on_keys = |call: &Answered| matches!(call.counter, Counter::Key(_));
    for Answered { request, counter, before, after } in
        calls.iter().filter_map(answered).filter(on_keys)
    {
        if let Some((floor, _)) = shown.range(before + 1..).find(|(_, at)| **at < request.start) {
            return Err(format!(
                "{counter:?} gave {after} after the floor {floor} was shown (ticket {})",
                request.ticket.0
            ));
        }
    }
    Ok(())
}
