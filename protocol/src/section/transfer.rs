//! A section's counters on their way from one owner to the next, however many they are.
//!
//! They stay packed at both ends, and within each member's memory cap. Only the [`Part`] that is
//! being sent is a list.

use super::{eviction::MAX_KEPT, *};

/// The most counters in a handover that is one message. A larger one has only the highest few.
const MAX_HANDED_COUNTERS: usize = 16_384;

/// All that a member which has stopped serving a section for good gives its successor.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub(crate) fence: Fence,
    pub(super) counters: Arc<Counters>,
    pub(super) private: Vec<(Counter, u64)>,
}

/// Some of a transfer's counters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// Whose they are.
    pub section: Section,
    /// The counters. The first part has the private ones.
    pub handover: Handover,
    /// Whether it is the last of its section.
    pub is_last: bool,
}

impl Part {
    /// A part as it has arrived.
    pub fn new(section: Section, handover: Handover, is_last: bool) -> Self {
        Self { section, handover, is_last }
    }
}

impl Transfer {
    /// What a taker gives to [`Incoming::add`], in this order.
    pub fn into_parts(self, section: Section) -> impl Iterator<Item = Part> {
        let Self { fence, counters, mut private } = self;
        let (floor, mut pieces) = (counters.floor(), counters.pieces());
        // One with no counters comes first, so that every transfer has the same shape.
        let mut next = Some(Vec::new());
        std::iter::from_fn(move || {
            let counters = std::mem::replace(&mut next, pieces.next())?;
            let handover =
                Handover { fence, floor, counters, private: std::mem::take(&mut private) };
            Some(Part::new(section, handover, next.is_none()))
        })
    }

    /// As much as fits in one message, and a floor for the rest.
    pub(crate) fn abridged(&self) -> Handover {
        let (floor, counters) = if self.counters.len() > MAX_HANDED_COUNTERS {
            // They are in order, with the keys first.
            let find = |key| self.private.binary_search_by_key(&Counter::Key(key), |it| it.0);
            self.counters.keeping_highest(MAX_KEPT, |key| find(key).is_ok())
        } else {
            (self.counters.floor(), self.counters.iter().collect())
        };
        Handover { fence: self.fence, floor, counters, private: self.private.clone() }
    }
}

/// The reply to one request for releases, as it arrives.
#[derive(Debug)]
pub struct Incoming {
    section_size: u64,
    max_value: u64,
    memory: Arc<Memory>,
    /// Each with whether its last part has come.
    transfers: BTreeMap<Section, (Transfer, bool)>,
}

impl Incoming {
    pub(crate) fn new(section_size: u64, max_value: u64, memory: Arc<Memory>) -> Self {
        Self { section_size, max_value, memory, transfers: BTreeMap::new() }
    }

    /// Takes in the next part. At the memory cap, its keys go under the floor as any others would.
    pub fn add(&mut self, part: Part) {
        let Handover { fence, floor, counters, private } = part.handover;
        let (transfer, is_whole) = self.transfers.entry(part.section).or_insert_with(|| {
            let counters = Counters::new(floor, self.section_size, self.memory.clone()).into();
            (Transfer { fence, counters, private }, false)
        });
        Arc::make_mut(&mut transfer.counters).put_all(&counters, self.max_value);
        *is_whole = part.is_last;
    }

    /// Adds handovers that came whole.
    pub fn with(mut self, handovers: impl IntoIterator<Item = (Section, Handover)>) -> Self {
        for (section, handover) in handovers {
            self.add(Part::new(section, handover, true));
        }
        self
    }

    /// The transfers, unless the reply has broken off in the middle of one.
    pub(crate) fn finish(self) -> Option<Vec<(Section, Transfer)>> {
        // Unique: a key that is missing would go on from the floor, and repeat its values.
        let whole = |(section, (transfer, is_whole))| {
            (is_whole || flawed(Flaw::PartTakenAsWhole)).then_some((section, transfer))
        };
        self.transfers.into_iter().map(whole).collect()
    }
}
