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

pub fn pause_api() -> Held<'static> {
    testbed("pause-api");
    Held(Box::new(|| testbed("resume-api")))
}
