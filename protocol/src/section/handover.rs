//! How a section's counters begin and end.

use super::{eviction::MAX_KEPT, *};

/// A section with more counters than this hands over only the highest few, and a floor.
const MAX_HANDED_COUNTERS: usize = 16_384;

/// What a member that has stopped serving a section for good gives its successor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handover {
    /// The fence that it served under.
    pub fence: Fence,
    /// Where every key stands at least.
    pub floor: u64,
    /// The keys under the shared limit, with their values.
    pub counters: Vec<(u64, u64)>,
    /// Every counter with a private limit, with its value.
    pub private: Vec<(Counter, u64)>,
}

impl SectionState {
    /// A section that nobody else serves any more. It opens once its first `Raise` is done.
    ///
    /// Without a handover, every counter is taken to have reached its stored limit.
    pub fn begin(
        fence: Fence,
        table: Arc<Table>,
        stored: Limits,
        handover: Option<Handover>,
        memory: Arc<Memory>,
    ) -> Self {
        let (floor, counters, released) = match handover {
            Some(handover) => (handover.floor, handover.counters, handover.private),
            None => (stored.shared.0, Vec::new(), Vec::new()),
        };
        let floor = floor.max(table.floors.sequences.0);
        let highest = counters.iter().map(|(_, value)| *value).fold(floor, u64::max);
        let stored_values = stored.private.iter().map(|(counter, limit)| (*counter, limit.0));
        let private = stored_values
            .chain(released)
            .filter(|(counter, _)| !expired(&stored.horizons, *counter))
            .map(|(counter, value)| {
                let inherited = stored.private.get(&counter).copied().unwrap_or_default();
                (counter, Private { value, reserve: Reserve::covering(value, inherited) })
            });
        // Inserted in order, so that a released value replaces the stored limit.
        let mut all = BTreeMap::new();
        all.extend(private);
        let mut state = Self {
            fence,
            table,
            open: false,
            wanting: true,
            raising: false,
            floor,
            counters: Counters::new(memory),
            shared: Reserve::covering(highest, stored.shared),
            pusher: None,
            private: all,
            crowd: Crowd::default(),
            horizons: stored.horizons,
        };
        state.counters.reserve(counters.len());
        counters.into_iter().for_each(|(key, value)| state.put(key, value));
        state
    }

    /// What its successor needs. It must serve nothing after this.
    pub fn handover(&self) -> Handover {
        let (floor, counters) = if self.counters.len() > MAX_HANDED_COUNTERS {
            self.keeping_highest(MAX_KEPT)
        } else {
            (self.floor, self.counters.iter().collect())
        };
        let private = self.private.iter().map(|(counter, it)| (*counter, it.value)).collect();
        Handover { fence: self.fence, floor, counters, private }
    }
}
