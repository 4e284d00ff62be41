//! Saying why a call got no value, in words that a person can act on.

use pawl_api::clock;
use pawl_protocol::*;

use super::Router;
use crate::{
    Call, Error,
    metrics::Cause,
    seat::{Route, Seat},
};

impl Router {
    /// The error for a call that is still open, whose owner last said `miss`.
    pub(super) fn failure(&self, call: &Call, miss: Option<Miss>) -> Error {
        let place = call.place;
        let seat = &self.seats[usize::from(place.set.0)];
        let (cause, message) = match (seat.table(), miss) {
            (Some(table), Some(Miss::Exhausted)) => {
                (Cause::OutOfRange, exhausted(&table, call.counter()))
            }
            (_, Some(miss @ Miss::Expired)) => (Cause::OutOfRange, miss.to_string()),
            _ => seat.hindrance(place.section, miss),
        };
        Error::caused(cause, message)
    }

    /// Refuses a value from a block that came before the tag's `maxValue` was lowered.
    pub fn check_max_value(&self, tag: TagId, value: u64) -> Result<(), Error> {
        let table = self.seats[usize::from(self.shape.place_tag(tag).set.0)].table();
        match table.filter(|table| table.tag(tag).is_some_and(|tag| value > tag.max_value)) {
            Some(table) => {
                let message = exhausted(&table, Counter::Tag(tag, Period::ALWAYS));
                Err(Error::caused(Cause::OutOfRange, message))
            }
            None => Ok(()),
        }
    }
}

fn exhausted(table: &Table, counter: Counter) -> String {
    let tag = match counter {
        Counter::Key(_) => None,
        Counter::Tag(tag, _) => table.tag(tag),
    };
    match tag {
        Some(tag) => format!("the tag {:?} would pass its maxValue, {}", tag.name, tag.max_value),
        None => format!("the value would pass maxValue, {}", table.settings.max_value),
    }
}

impl Seat {
    /// Why a section is not being served, given what its owner last said.
    pub fn hindrance(&self, section: Section, miss: Option<Miss>) -> (Cause, String) {
        let Some(routes) = self.routes.load_full() else { return self.lack_of_table() };
        let owner = routes.table.owner(section).and_then(|owner| routes.table.peers.get(&owner));
        let owner = owner.map_or("", |owner| &owner.name);
        let (cause, message) = match (routes.route(section), miss) {
            (Route::Nobody, _) => {
                (Cause::NoOwner, "the key has no owner; check that the operator runs".into())
            }
            (Route::To(peer), None) => {
                let trouble = routes.peers[usize::from(peer)].1.trouble();
                let trouble = trouble.unwrap_or_else(|| "no reply yet".into());
                (Cause::OwnerSilent, format!("the key's owner, {owner}, is silent: {trouble}"))
            }
            (_, miss) => {
                let unleased = || self.desk.leased(clock::moment()).err();
                let miss = miss.or_else(unleased).unwrap_or(Miss::NotServed);
                (Cause::of(miss), format!("the key's owner, {owner}, gives no value: {miss}"))
            }
        };
        (cause, self.with_trouble(message))
    }

    pub fn lack_of_table(&self) -> (Cause, String) {
        (Cause::NoTable, self.with_trouble("this sidecar has no routing table yet".into()))
    }

    /// Adds what this member knows of the store, which is behind most trouble.
    pub fn with_trouble(&self, message: String) -> String {
        match self.trouble() {
            Some(error) => format!("{message} (the store, from here: {error})"),
            None => message,
        }
    }
}
