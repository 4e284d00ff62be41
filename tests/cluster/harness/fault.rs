//! Faults that last until they are dropped. They need the test bed.

use super::*;

/// A fault that is undone when dropped, also by a test that fails.
pub struct Held<'a>(Box<dyn Fn() + 'a>);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0();
    }
}

pub fn freeze(pod: &Pod) -> Held<'_> {
    pod.signal("SIGSTOP");
    Held(Box::new(|| pod.signal("SIGCONT")))
}

pub fn cut(node: &str) -> Held<'_> {
    testbed(&format!("cut {node}"));
    Held(Box::new(move || testbed(&format!("heal {node}"))))
}

/// Drops what these pods, which are on other nodes, send to the peer port of `owner`.
pub fn block<'a>(callers: &[Pod], owner: &'a Pod) -> Held<'a> {
    for caller in callers {
        testbed(&format!("block {} {} {} 7413", owner.node(), caller.ip(), owner.ip()));
    }
    Held(Box::new(|| testbed(&format!("unblock {}", owner.node()))))
}

pub fn pause_api() -> Held<'static> {
    testbed("pause-api");
    Held(Box::new(|| testbed("resume-api")))
}
