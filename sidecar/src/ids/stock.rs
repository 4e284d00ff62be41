//! The blocks that this sidecar holds, and the fetching of more.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc, time::Duration};

use parking_lot::{Mutex, RwLock};
use pawl_api::clock;
use pawl_protocol::{Period, TagId, segment::Blocks, settings::Tag};
use tokio::{sync::Notify, time::timeout_at};

use super::random_skip;
use crate::{Call, Error, ErrorKind, router::Router};

/// A stock for each declared tag that has been called. The table bounds how many that can be.
#[derive(Default)]
pub struct Stocks(RwLock<BTreeMap<TagId, Arc<Stock>>>);

impl Stocks {
    pub fn of(&self, tag: TagId) -> Arc<Stock> {
        let known = self.0.read().get(&tag).cloned();
        known.unwrap_or_else(|| self.0.write().entry(tag).or_default().clone())
    }

    /// The values of a tag that are in hand.
    pub fn in_hand(&self, tag: TagId) -> Vec<RangeInclusive<u64>> {
        let stocks = self.0.read();
        stocks.get(&tag).map(|it| it.shelf.lock().blocks.in_hand().collect()).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Stock {
    shelf: Mutex<Shelf>,
    fetched: Notify,
}

#[derive(Default)]
struct Shelf {
    blocks: Blocks,
    /// One fetch runs at a time, as a task of its own, so that no caller's going stalls the others.
    fetching: bool,
    /// Why the last fetch failed, if it did.
    failure: Option<Error>,
}

impl Stock {
    /// Takes `count` values above `floor`, waiting for blocks if too few are in hand.
    pub async fn take(
        self: &Arc<Self>,
        router: &Arc<Router>,
        tag: &Tag,
        floor: u64,
        count: u32,
        deadline: Option<Duration>,
    ) -> Result<Vec<u64>, Error> {
        let mut values = Vec::with_capacity(count as usize);
        let mut until = None;
        loop {
            let fetched = self.fetched.notified();
            if self.take_in_hand(router, tag, floor, count, &mut values) {
                return Ok(values);
            }
            let until = *until.get_or_insert_with(|| router.until(deadline));
            let in_time = timeout_at(until, fetched).await.is_ok();
            match self.shelf.lock().failure.clone() {
                Some(error) if !in_time || error.kind() != ErrorKind::Unavailable => {
                    return Err(error);
                }
                None if !in_time => return Err(router.lack_of_block(tag)),
                _ => {}
            }
        }
    }

    /// Fills `values` as far as it can, and starts a fetch if one is due. Says whether it is full.
    fn take_in_hand(
        self: &Arc<Self>,
        router: &Arc<Router>,
        tag: &Tag,
        floor: u64,
        count: u32,
        values: &mut Vec<u64>,
    ) -> bool {
        let skip = || random_skip(tag.random_increment);
        let mut shelf = self.shelf.lock();
        let wanted = count as usize - values.len();
        values.extend(std::iter::from_fn(|| shelf.blocks.take(floor, skip())).take(wanted));
        let missing = count - values.len() as u32;
        if shelf.blocks.wants_more() && !std::mem::replace(&mut shelf.fetching, true) {
            let size = shelf.blocks.next_size(clock::moment(), tag).max(missing);
            tokio::spawn(self.clone().fetch(router.clone(), tag.id(), size));
        }
        missing == 0
    }

    async fn fetch(self: Arc<Self>, router: Arc<Router>, tag: TagId, mut size: u32) {
        let outcome = loop {
            let mut calls = [Call::tag(tag, Period::ALWAYS, size)];
            router.run(&mut calls, None).await;
            match calls[0].outcome() {
                // A smaller block may still fit below `maxValue`.
                Err(error) if error.kind() == ErrorKind::OutOfRange && size > 1 => size /= 2,
                outcome => break outcome,
            }
        };
        let mut shelf = self.shelf.lock();
        shelf.failure = outcome.map(|it| shelf.blocks.add(clock::moment(), size, it.last)).err();
        shelf.fetching = false;
        self.fetched.notify_waiters();
    }
}

impl Router {
    fn lack_of_block(&self, tag: &Tag) -> Error {
        let place = self.shape.place_tag(tag.id());
        let (cause, why) = self.seats[usize::from(place.set.0)].hindrance(place.section, None);
        Error::caused(cause, format!("no block of the tag {:?} is in hand: {why}", tag.name))
    }
}
