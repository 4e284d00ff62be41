//! Snowflake IDs: made here under a worker id or, without one, by a peer.

use std::time::Duration;

use pawl_api::clock;
use pawl_protocol::{
    LayoutId, MemberId, Miss, SetId, Table, WallTime,
    snowflake::{Layout, Parts},
};
use rand::seq::IteratorRandom;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{IdService, MAX_LISTED};
use crate::{
    error::{Cause, Error, quoted},
    metrics::Kind,
    routing::{MemberDriver, check_count},
};

/// Worker ids are held in this set.
const SET: SetId = SetId(0);
/// The pause after an attempt that made nothing.
const PAUSE: Duration = Duration::from_millis(5);
/// How many pauses a call gives this member's own raise before it turns to a peer.
const PAUSES_FOR_A_RAISE: u32 = 20;

impl IdService {
    /// `count` IDs of a declared layout.
    pub async fn snowflake(
        &self,
        name: &str,
        count: u64,
        deadline: Option<Duration>,
    ) -> Result<Vec<u64>, Error> {
        let count = check_count(count, MAX_LISTED)?;
        self.metrics().note_calls(Kind::Snowflake, 1);
        let values = self.mint_or_borrow(name, count, deadline).await;
        values.inspect_err(|error| self.metrics().note_error(error))
    }

    /// Takes an ID apart.
    pub async fn decode(&self, name: &str, id: u64) -> Result<Parts, Error> {
        let too_wide = || Error::invalid(format!("{id} has more bits than the layout {name:?}"));
        let table = self.table(SET, None).await;
        let parts = table.and_then(|table| declared(&table, name)?.decode(id).ok_or_else(too_wide));
        parts.inspect_err(|error| self.metrics().note_error(error))
    }

    async fn mint_or_borrow(
        &self,
        name: &str,
        count: u32,
        deadline: Option<Duration>,
    ) -> Result<Vec<u64>, Error> {
        let layout = declared(&*self.table(SET, deadline).await?, name)?.id();
        let mut values = Vec::with_capacity(count as usize);
        let (mut until, mut pauses) = (None, 0);
        while let Err(miss) = self.mint(layout, count, &mut values) {
            // It may have been removed while the call waited.
            declared(&*self.table(SET, deadline).await?, name)?;
            if miss.is_final() {
                let message = format!("the layout {name:?} has no time bits for the present time");
                return Err(Error::caused(Cause::OutOfRange, message));
            }
            let until = *until.get_or_insert_with(|| self.router.until(deadline));
            if Instant::now() >= until {
                let message =
                    format!("this sidecar makes no Snowflake IDs, nor does a peer: {miss}");
                return Err(Error::caused(
                    Cause::of(miss),
                    self.driver().with_store_error(message),
                ));
            }
            // An idle worker id needs one write. A peer may be as idle, or dead and slow to fail.
            if miss == Miss::Limit && pauses < PAUSES_FOR_A_RAISE {
                pauses += 1;
                sleep_until(until.min(Instant::now() + PAUSE)).await;
                continue;
            }
            let missing = count - values.len() as u32;
            let borrowed =
                timeout_at(until, self.borrow(layout, missing)).await.unwrap_or_default();
            if borrowed.is_empty() {
                sleep_until(until.min(Instant::now() + PAUSE)).await;
            }
            values.extend(borrowed.into_iter().take(missing as usize));
        }
        Ok(values)
    }

    /// As many of `count` IDs as can be made at once.
    pub(crate) fn snowflakes_for_peer(&self, layout: LayoutId, count: u32) -> Vec<u64> {
        let mut values = Vec::new();
        _ = self.mint(layout, count.min(MAX_LISTED), &mut values);
        values
    }

    /// Fills `values` up to `count` with this member's own IDs.
    fn mint(&self, layout: LayoutId, count: u32, values: &mut Vec<u64>) -> Result<(), Miss> {
        let (owned, now, random) = (&self.driver().owned, clock::now(), rand::random());
        while values.len() < count as usize {
            values.push(owned.snowflake(now, layout, random)?);
        }
        Ok(())
    }

    /// Up to `count` IDs from a peer that holds a worker id.
    async fn borrow(&self, layout: LayoutId, count: u32) -> Vec<u64> {
        let Some(routes) = self.driver().routes.load_full() else { return Vec::new() };
        let Some(pool) = routes.table.pools.get(&layout) else { return Vec::new() };
        let holds = |(member, _): &&(MemberId, _)| pool.holders.contains_key(member);
        let holder = routes.responsive(clock::moment()).filter(holds).choose(&mut rand::rng());
        let holder = holder.or_else(|| routes.peers.iter().filter(holds).choose(&mut rand::rng()));
        let Some((_, peer)) = holder else { return Vec::new() };
        let values = peer.snowflakes(layout, count).await;
        self.metrics().forwarded_calls.inc_by((!values.is_empty()).into());
        values
    }

    fn driver(&self) -> &MemberDriver {
        self.router.driver(SET)
    }
}

fn declared<'t>(table: &'t Table, name: &str) -> Result<&'t Layout, Error> {
    table.settings.layout(name).ok_or_else(|| {
        let message = format!("there is no layout {}; add it to spec.snowflakes", quoted(name));
        Error::caused(Cause::Undeclared, message)
    })
}

/// A time as Snowflake IDs carry it. One past the year 9999 shows as that year's end.
pub fn timestamp(time: WallTime) -> jiff::Timestamp {
    let millis = i64::try_from(time.0).unwrap_or(i64::MAX);
    jiff::Timestamp::from_millisecond(millis).unwrap_or(jiff::Timestamp::MAX)
}
