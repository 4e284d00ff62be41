//! The only place that reads the clocks which the protocol rests on.

use std::time::{SystemTime, UNIX_EPOCH};

use pawl_protocol::{Moment, Now, WallTime, time::millis};
use rustix::time::{ClockId, clock_gettime};

/// Linux's monotonic clock stops while the machine is suspended, and a lease must not.
#[cfg(target_os = "linux")]
const STEADY: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const STEADY: ClockId = ClockId::Monotonic;

/// Reads the boot-time clock.
#[inline]
pub fn moment() -> Moment {
    let time = clock_gettime(STEADY);
    Moment(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// Reads both clocks. A wall clock from before 1970 reads as zero.
#[expect(clippy::disallowed_methods, reason = "this is the one place")]
pub fn now() -> Now {
    let wall = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Now { moment: moment(), wall: WallTime(millis(wall)) }
}
