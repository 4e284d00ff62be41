//! Breaks one rule at a time, so that the simulator can show that it notices.
//!
//! Only tests turn on the `sabotage` feature. Without it, [`broken`] is a constant `false`.

/// A rule that a guarantee rests on, named by how it is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Break {
    /// Replicas accept any fence.
    NoFence,
    /// A taker serves without a release and without outwaiting the lease.
    NoWait,
    /// A taker raises before its wait is over, and so can release what another still serves.
    RaiseBeforeWait,
    /// A taker accepts a release from a member other than the one in `raised_by`.
    ReleaseFromWrongMember,
    /// The lease runs from the renewal's reply.
    LeaseFromReply,
    /// `current` is answered before the first `Raise` is done.
    CurrentBeforeRaise,
    /// The lease is checked after the value is taken.
    #[cfg(feature = "sabotage")]
    SectionBeforeLease,
    /// A member takes up a fence again after it has released it, with the limits that it had.
    FenceTakenTwice,
    /// Replies of different generations count towards one quorum.
    NoGenerations,
    /// A replica recovers under the generation that the store already has.
    GenerationReused,
}

#[cfg(feature = "sabotage")]
thread_local! {
    static BROKEN: std::cell::Cell<Option<Break>> = const { std::cell::Cell::new(None) };
}

/// Breaks a rule on this thread, or mends it with `None`.
#[cfg(feature = "sabotage")]
pub fn set(rule: Option<Break>) {
    BROKEN.set(rule);
}

/// Whether this thread breaks the rule.
#[cfg(feature = "sabotage")]
pub fn broken(rule: Break) -> bool {
    BROKEN.get() == Some(rule)
}

/// Whether this thread breaks the rule: never, in this build.
#[cfg(not(feature = "sabotage"))]
#[inline(always)]
pub const fn broken(_: Break) -> bool {
    false
}
