//! The clocks that a history records.

use pawl_protocol::{Moment, Now, WallTime};
use rustix::time::{ClockId, clock_gettime};

pub fn now() -> Now {
    let nanos = |clock| {
        let time = clock_gettime(clock);
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    };
    let wall = WallTime(nanos(ClockId::Realtime) / 1_000_000);
    Now { moment: Moment(nanos(ClockId::Boottime)), wall }
}
