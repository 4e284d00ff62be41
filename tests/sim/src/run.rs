//! One seed, from an empty cluster to a verdict.

use std::{fmt, panic};

use pawl_protocol::{
    arbiter::MAX_LONE_JUMP,
    history::{Breach, Options},
    sabotage::{self, Break, Flaw},
    time,
};

use crate::{
    agenda::{Micros, SECOND},
    clock::{DAY_MILLIS, true_wall},
    counts::Counts,
    dice::Dice,
    promises,
    scenario::{Climate, Scenario},
    world::World,
};

const STORM: Micros = 12 * SECOND;

/// Every rule that can be broken, by its name on the command line.
pub const BREAKS: &[(&str, Flaw)] = &[
    ("no-fence", Flaw::Core(Break::NoFence)),
    ("no-wait", Flaw::Core(Break::NoWait)),
    ("raise-before-wait", Flaw::Core(Break::RaiseBeforeWait)),
    ("release-from-wrong-member", Flaw::Core(Break::ReleaseFromWrongMember)),
    ("lease-from-reply", Flaw::Core(Break::LeaseFromReply)),
    ("current-before-raise", Flaw::Core(Break::CurrentBeforeRaise)),
    ("section-before-lease", Flaw::Core(Break::SectionBeforeLease)),
    ("fence-taken-twice", Flaw::Core(Break::FenceTakenTwice)),
    ("no-generations", Flaw::Core(Break::NoGenerations)),
    ("generation-reused", Flaw::Core(Break::GenerationReused)),
    ("no-admission", Flaw::NoAdmission),
    ("reverted-trusted", Flaw::RevertedTrusted),
    ("copy-trusted", Flaw::CopyTrusted),
    ("unmarked-trusted", Flaw::UnmarkedTrusted),
    ("member-marks-ignored", Flaw::MemberMarksIgnored),
    ("old-ledger-trusted", Flaw::OldLedgerTrusted),
    ("no-margin", Flaw::NoMargin),
    ("saved-ceilings-ignored", Flaw::SavedCeilingsIgnored),
    ("member-tables-ignored", Flaw::MemberTablesIgnored),
    ("names-forgotten", Flaw::NamesForgotten),
    ("lone-clock-trusted", Flaw::LoneClockTrusted),
    ("ceiling-past-clock", Flaw::CeilingPastClock),
    ("no-seal", Flaw::NoSeal),
    ("batch-overtaken", Flaw::BatchOvertaken),
    ("floor-before-wait", Flaw::FloorBeforeWait),
    ("age-across-restart", Flaw::AgeAcrossRestart),
    ("largest-age", Flaw::LargestAge),
    ("missing-age-skipped", Flaw::MissingAgeSkipped),
    ("stored-release-reused", Flaw::StoredReleaseReused),
    ("blocks-returned-blindly", Flaw::BlocksReturnedBlindly),
    ("seal-ignored", Flaw::SealIgnored),
    ("copy-from-one", Flaw::CopyFromOne),
    ("part-taken-as-whole", Flaw::PartTakenAsWhole),
];

/// A run in which all was well.
#[derive(Debug, PartialEq, Eq)]
pub struct Passed {
    pub counts: Counts,
    pub fingerprint: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Failure {
    Breach(Box<Breach>),
    /// A batch was out of order, or a value was under a floor that had been shown as enforced.
    BrokenPromise(String),
    /// The ceiling on time followed a wrong clock, and stands this many days ahead.
    TimeRanAway(u64),
    /// A person was asked to approve a recovery, though nothing was lost.
    NeedlessRecovery,
    /// The calm came, and the cluster still lacks this.
    Stuck(String),
    /// The message has been printed already.
    Panic,
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub seed: u64,
    pub broken: Option<Flaw>,
    pub trace: bool,
}

impl Run {
    pub fn sound(seed: u64) -> Self {
        Self { seed, broken: None, trace: false }
    }

    pub fn verdict(self) -> Result<Passed, Failure> {
        sabotage::set_flaw(self.broken);
        let verdict = panic::catch_unwind(|| self.simulate());
        sabotage::set_flaw(None);
        verdict.unwrap_or(Err(Failure::Panic))
    }

    /// The breach of a guarantee that shows this run's broken rule. Getting stuck does not count.
    pub fn breach(self) -> Option<Failure> {
        self.verdict().err().filter(|it| {
            matches!(it, Failure::Breach(_) | Failure::BrokenPromise(_) | Failure::TimeRanAway(_))
        })
    }

    fn simulate(self) -> Result<Passed, Failure> {
        let (mut dice, climate) = (Dice::new(self.seed), Climate::of(self.seed));
        let mut scenario = Scenario::draw(&mut dice, climate);
        if Climate::moves_store(self.seed) {
            scenario.add_moves();
        }
        if self.trace {
            println!("{climate:?}: {scenario:?}");
        }
        let mut world = World { trace: self.trace, ..World::new(scenario, dice) };
        world.storm(STORM);
        world.mend();
        let recovered = world.recover();

        let ceilings = world.io.kubernetes.past.iter().map(|ledger| ledger.table.ceilings.time.0);
        let ahead = ceilings.max().unwrap_or(0).saturating_sub(true_wall(world.io.time()).0);
        let (witness, mut counts) = (world.io.witness, world.io.counts);
        let options = Options { unique_only: climate.is_wild(), max_skew: 0 };
        if let Some(breach) = witness.history().check(options).breaches.into_iter().next() {
            return Err(Failure::Breach(breach.into()));
        }
        // Like Ordered, these rest on leases.
        if !options.unique_only {
            promises::check_batches(&witness.0).map_err(Failure::BrokenPromise)?;
            promises::check_floors(&witness.0, &world.io.floors).map_err(Failure::BrokenPromise)?;
        }
        // The ceiling is itself a day past the time that it follows.
        if ahead > time::millis(MAX_LONE_JUMP) + 2 * DAY_MILLIS as u64 {
            return Err(Failure::TimeRanAway(ahead / DAY_MILLIS as u64));
        }
        if climate.loses_nothing() && counts.0.contains_key("recovery approved") {
            return Err(Failure::NeedlessRecovery);
        }
        recovered.map_err(Failure::Stuck)?;
        for call in &witness.0 {
            counts.note(call.outcome.map_or("failed call", |_| call.request.want.name()));
        }
        Ok(Passed { counts, fingerprint: witness.fingerprint() })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Breach(breach) => {
                let (first, second) = (breach.first.id, breach.second.id);
                write!(f, "{breach} (tickets {first} and {second})")
            }
            Self::BrokenPromise(how) => write!(f, "{how}"),
            Self::TimeRanAway(days) => write!(f, "the ceiling on time is {days} days ahead"),
            Self::NeedlessRecovery => write!(f, "a recovery was asked for, with nothing lost"),
            Self::Stuck(lack) => write!(f, "long after the last fault, {lack}"),
            Self::Panic => write!(f, "it panicked"),
        }
    }
}
