//! The check itself: one sweep by value, and one by time.

use super::{
    Answer, Breach, Call, Gaps, Guarantee, History, MAX_LISTED, Options, Subject, Summary,
};

impl History {
    /// Checks every call recorded so far.
    pub fn check(&self, options: Options) -> Summary {
        let mut summary =
            Summary { failed: self.failed, subjects: self.calls.len(), ..Summary::default() };
        for (subject, calls) in &self.calls {
            summary.calls += calls.len() as u64;
            let mut report = |guarantee, first: &Call, second: &Call| {
                *summary.broken.entry(guarantee).or_default() += 1;
                if summary.breaches.len() < MAX_LISTED {
                    let (subject, first, second) = (subject.clone(), *first, *second);
                    summary.breaches.push(Breach { guarantee, subject, first, second });
                }
            };
            let gaps = by_value(calls, &mut report);
            if !options.unique_only {
                by_time(calls, options.max_skew, &mut report);
            }
            if gaps.count > 0 && matches!(subject, Subject::Key(_) | Subject::Tag(..)) {
                summary.gaps.insert(subject.clone(), gaps);
            }
        }
        summary
    }
}

/// Reports each call whose values begin within another's.
fn by_value(calls: &[Call], mut report: impl FnMut(Guarantee, &Call, &Call)) -> Gaps {
    let mut taken: Vec<_> = calls
        .iter()
        .filter_map(|call| match call.answer {
            Answer::Next(first, last) | Answer::Unordered(first, last) => Some((first, last, call)),
            Answer::Current(_) | Answer::Failed => None,
        })
        .collect();
    taken.sort_by_key(|(first, _, call)| (*first, call.start));

    let mut gaps = Gaps::default();
    let mut highest = Highest::default();
    for (first, last, call) in taken {
        match highest.0 {
            Some((value, holder)) if first <= value => report(Guarantee::Unique, holder, call),
            Some((value, _)) if first - value > 1 => {
                gaps.count += 1;
                gaps.values += first - value - 1;
            }
            _ => {}
        }
        highest.offer(last, call);
    }
    gaps
}

/// Holds each call against the highest values among the calls that ended before it started.
fn by_time(calls: &[Call], max_skew: u64, mut report: impl FnMut(Guarantee, &Call, &Call)) {
    let ordered = |call: &&Call| matches!(call.answer, Answer::Next(..) | Answer::Current(_));
    let mut starts: Vec<_> = calls.iter().filter(ordered).collect();
    let mut ends = starts.clone();
    starts.sort_by_key(|call| call.start);
    ends.sort_by_key(|call| call.end);

    let mut ends = ends.into_iter().peekable();
    let (mut taken, mut read) = (Highest::default(), Highest::default());
    for call in starts {
        while let Some(ended) = ends.next_if(|it| it.end.saturating_add(max_skew) < call.start) {
            match ended.answer {
                Answer::Next(_, last) => taken.offer(last, ended),
                Answer::Current(value) => read.offer(value, ended),
                Answer::Unordered(..) | Answer::Failed => {}
            }
        }
        let (ordered, current) = match call.answer {
            Answer::Next(first, _) => (taken.reaching(first), read.reaching(first)),
            Answer::Current(value) => (None, taken.above(value).or(read.above(value))),
            Answer::Unordered(..) | Answer::Failed => (None, None),
        };
        if let Some(earlier) = ordered {
            report(Guarantee::Ordered, earlier, call);
        }
        if let Some(earlier) = current {
            report(Guarantee::Current, earlier, call);
        }
    }
}

/// The highest value so far, and the call that returned it.
#[derive(Default)]
struct Highest<'a>(Option<(u128, &'a Call)>);

impl<'a> Highest<'a> {
    fn offer(&mut self, value: u128, call: &'a Call) {
        if self.reaching(value).is_none() {
            self.0 = Some((value, call));
        }
    }

    fn reaching(&self, value: u128) -> Option<&'a Call> {
        self.0.and_then(|(highest, call)| (highest >= value).then_some(call))
    }

    fn above(&self, value: u128) -> Option<&'a Call> {
        self.0.and_then(|(highest, call)| (highest > value).then_some(call))
    }
}
