//! Holding the calls that got no value, and giving up on an owner or on the calls.
//!
//! ```text
//! serve here ─▶ forward the rest ─▶ every owner has answered or been given up ─▶ pause ─┐
//!     ▲                                                                                 │
//!     └─────────────────────────────────────────────────────────────────────────────────┘
//! ```
//!
//! A batch makes one attempt at a time, and the reply of an owner that was given up is dropped.
//! Otherwise two calls on one counter could get their values from different attempts, out of order.

use std::time::Duration;

/// The pauses between attempts, which double.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LAST_PAUSE: Duration = Duration::from_millis(50);
/// How long an owner has to answer before a newer table takes its calls elsewhere. Giving up at
/// once would turn values that were on their way into gaps.
const GRACE: Duration = Duration::from_secs(1);

/// The pace of one batch's attempts. `left` is always the time until the batch's deadline.
#[derive(Debug)]
pub struct Hold {
    pause: Duration,
}

impl Default for Hold {
    #[inline]
    fn default() -> Self {
        Self { pause: FIRST_PAUSE }
    }
}

impl Hold {
    /// The pause before the next attempt, which any event of the member's cuts short. With `None`,
    /// the calls that are still open fail.
    #[inline]
    pub fn next_pause(&mut self, left: Duration) -> Option<Duration> {
        let pause = self.pause;
        self.pause = LAST_PAUSE.min(pause * 2);
        // An attempt with no time left for its reply would only hide the cause.
        (pause * 2 < left).then_some(pause)
    }

    /// How long to wait for an owner's reply before asking [`Self::further_wait`].
    #[inline]
    pub fn first_wait(left: Duration) -> Duration {
        left.min(GRACE)
    }

    /// How much longer to wait for it before asking again. With `None`, the owner is given up.
    #[inline]
    pub fn further_wait(left: Duration, table_has_changed: bool) -> Option<Duration> {
        (!left.is_zero() && !table_has_changed).then_some(LAST_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_bound_and_leave_time_for_a_reply() {
        let mut hold = Hold::default();
        let pauses = [(); 8].map(|()| hold.next_pause(GRACE).unwrap().as_millis());
        assert_eq!(pauses, [1, 2, 4, 8, 16, 32, 50, 50]);
        assert_eq!(hold.next_pause(2 * LAST_PAUSE), None);
    }
}
