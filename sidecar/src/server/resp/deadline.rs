//! How long a connection's calls may still wait, counted from when they arrived.
//!
//! Replies keep their order, so a held call stalls all that are behind it. If each then had a whole
//! deadline of its own, the waits would add up.

use std::time::Duration;

use pawl_api::clock;
use pawl_protocol::{Moment, driver::Hold};

use crate::{
    error::{Error, ErrorKind},
    ids::IdService,
    server::request::number,
};

/// What a client's name ends in, before the milliseconds, to set its deadline.
const IN_NAME: &str = "deadline=";

#[derive(Default)]
pub struct Deadline {
    /// What the client has asked for. It counts only where it is shorter than the cluster's.
    pub own: Option<Duration>,
    /// The calls that are being answered came no earlier than this.
    arrived: Moment,
    /// Whether one of them has waited in vain.
    has_failed: bool,
}

impl Deadline {
    /// Reads a number of milliseconds. Zero stands for the cluster's deadline.
    pub fn parse(millis: &[u8]) -> Result<Option<Duration>, Error> {
        let millis = number("a deadline in milliseconds", millis)?;
        Ok((millis > 0).then(|| Duration::from_millis(millis)))
    }

    /// The milliseconds at the end of a name such as `checkout,deadline=200`.
    pub fn in_name(name: &[u8]) -> Option<&[u8]> {
        Some(str::from_utf8(name).ok()?.rsplit_once(IN_NAME)?.1.as_bytes())
    }

    pub fn begin(&mut self, arrived: Moment) {
        (self.arrived, self.has_failed) = (arrived, false);
    }

    /// Takes in a call's failure.
    pub fn note(&mut self, error: &Error) {
        self.has_failed |= error.kind() == ErrorKind::Unavailable;
    }

    /// How long the next call may wait.
    #[inline]
    pub fn left(&self, service: &IdService) -> Duration {
        let whole = service.router.deadline(None).min(self.own.unwrap_or(Duration::MAX));
        // A held call fails this much early, which leaves those behind it the time to be served.
        let reserve = Hold::LAST_CHANCE.min(whole / 4);
        match (self.arrived + (whole - reserve)).since(clock::moment()) {
            left if left >= reserve => left,
            _ if self.has_failed => Duration::ZERO,
            _ => reserve,
        }
    }
}
