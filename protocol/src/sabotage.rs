//! Breaks one rule at a time, so that the simulator can show that it notices.
//!
//! Only tests turn on the `sabotage` feature. Without it, [`flawed`] is a constant `false`.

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
    SectionBeforeLease,
    /// A member takes up a fence again after it has released it, with the limits that it had.
    FenceTakenTwice,
    /// Replies of different generations count towards one quorum.
    NoGenerations,
    /// A replica recovers under the generation that the store already has.
    GenerationReused,
}

/// Any rule that can be broken. [`Break`] cannot gain variants, so new rules are listed here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flaw {
    /// A rule of leases, fences and quorums.
    Core(Break),
    /// A replica that restarts serves before the arbiter has admitted it.
    NoAdmission,
    /// A replica that is behind its mark is admitted.
    RevertedTrusted,
    /// A replica on a copy of its volume is admitted.
    CopyTrusted,
    /// A replica that has no mark is admitted.
    UnmarkedTrusted,
    /// What replicas have acknowledged to members does not count as a mark.
    MemberMarksIgnored,
    /// A ledger that was restored from a backup counts as current.
    OldLedgerTrusted,
    /// Ceilings that may be out of date get no margin.
    NoMargin,
    /// The ceilings that the resource remembers do not count.
    SavedCeilingsIgnored,
    /// The ceilings in members' tables do not count.
    MemberTablesIgnored,
    /// A name that is declared again is not held against its past.
    NamesForgotten,
    /// The ceiling on time follows the members' clock, whatever the others say.
    LoneClockTrusted,
    /// A ceiling passes the bound that its `clockFloor` sets.
    CeilingPastClock,
    /// A retired cluster's limits are read while its owners can still raise them.
    NoSeal,
    /// A limit rises by its whole step, however little is left below `maxValue`.
    StepIgnoresMaxValue,
    /// Once a few keys have private limits, the next that runs away lifts the shared one.
    RunawaysLiftSection,
    /// An eviction forgets the keys that are furthest ahead too, and lifts the floor to them.
    EvictionLiftsToHighest,
    /// Entering a period closes all that are `retain` before it, whichever have counters.
    HorizonByCalendar,
    /// A call is served though an earlier one of its batch, on the same counter, has missed.
    BatchOvertaken,
    /// A floor counts as enforced as soon as it is published, while older leases still run.
    FloorBeforeWait,
    /// A replica that has restarted or been refilled says that nobody has renewed for ages.
    AgeAcrossRestart,
    /// A taker counts its wait from the earliest of the replicas' last renewals.
    LargestAge,
    /// A replica that gives no age, as one of an old release does, is left out of the reckoning.
    MissingAgeSkipped,
    /// A barrier is taken for a member, which never renews and whose release is empty.
    BarrierAsMember,
    /// A stored release is used though somebody has served the section since.
    StoredReleaseReused,
    /// A stop gives back its blocks though others have been given later ones.
    BlocksReturnedBlindly,
    /// A call that finds the lease over waits for the next heartbeat.
    NoRenewalOnDemand,
    /// A taker that need not wait does not give a healthy owner the time to release.
    NoPatience,
    /// A closed port starts a move though the arbiter may be the one that is cut off.
    ClosedUnconfirmed,
    /// Calls for an owner that only this member cannot reach are never sent through a third.
    NoRelay,
    /// Calls wait out their deadline for an owner that has been silent for longer than that.
    SilentOwnerAwaited,
    /// One member's complaint ejects an owner.
    LoneComplaint,
    /// An owner that keeps failing gets its sections back as soon as a new pod would.
    NoBackOff,
    /// A new pod gets sections at once.
    NoProbation,
    /// A setting that an old release rejects or lacks is taken up while one runs.
    Ungated,
    /// A sidecar of an old release gets sections, though it does not know every tag.
    OutdatedOwns,
    /// A tag's values are a stride apart, but start anywhere.
    OffsetIgnored,
    /// A key is advanced before any stored limit covers it.
    AdvanceUnstored,
    /// A key that is advanced lifts the limit that it shares.
    AdvanceLiftsSection,
    /// A call is answered though an earlier release could not make the advance before it.
    AdvanceOvertaken,
    /// The step of a series' key grows with its speed, as a tag's does.
    SeriesStepGrows,
    /// A series has room for any number of keys.
    SeriesUnbounded,
    /// The period of a series that was dropped starts over.
    SeriesPeriodReopened,
    /// An heir takes a series to have reached only what the limit of its own tag says.
    SeriesKeysUninherited,
    /// A name that waits for an earlier release to go gets no floor in a recovery.
    HeldThroughRecovery,
    /// A sealed replica goes on serving.
    SealIgnored,
    /// A store is copied from the first sealed replica that answers.
    CopyFromOne,
    /// A section begins from a transfer whose last part has not come.
    PartTakenAsWhole,
    /// An arbiter goes on leaving out rounds though a member's answer is late.
    RestsThroughSilence,
    /// A ledger that is rebuilt during a move copies the old store again.
    CopiedAgain,
    /// A store is put to use while its first state is in memory alone.
    UnsavedTrusted,
}

impl From<Break> for Flaw {
    fn from(rule: Break) -> Self {
        Self::Core(rule)
    }
}

#[cfg(feature = "sabotage")]
thread_local! {
    static BROKEN: std::cell::Cell<Option<Flaw>> = const { std::cell::Cell::new(None) };
}

/// Breaks one of the core rules on this thread, or mends whichever is broken with `None`.
#[cfg(feature = "sabotage")]
pub fn set(rule: Option<Break>) {
    set_flaw(rule.map(Flaw::Core));
}

/// Breaks a rule on this thread, or mends it with `None`.
#[cfg(feature = "sabotage")]
pub fn set_flaw(flaw: Option<Flaw>) {
    BROKEN.set(flaw);
}

/// Whether this thread breaks one of the core rules.
#[inline(always)]
pub fn broken(rule: Break) -> bool {
    flawed(rule.into())
}

/// Whether this thread breaks the rule.
#[cfg(feature = "sabotage")]
pub fn flawed(flaw: Flaw) -> bool {
    BROKEN.get() == Some(flaw)
}

/// Whether this thread breaks the rule: never, in this build.
#[cfg(not(feature = "sabotage"))]
#[inline(always)]
pub const fn flawed(_: Flaw) -> bool {
    false
}
