//! The routing table: a set's settings, owners and ceilings at one version.

use std::{collections::BTreeMap, fmt, ops::Deref, sync::Arc, time::Duration};

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use crate::{series::Series, settings::Tag, *};

mod bounds;
mod codec;
mod draft;
mod extension;
mod placement;
pub mod size;

pub use bounds::Bounds;
pub use codec::BadTable;
pub(crate) use draft::Draft;
pub(crate) use extension::RemovedTag;
pub use extension::{ClockFloor, Extension, Heir};
pub use placement::{Addresses, Placement, Route, Site};

/// What a table says. The arbiter edits a copy and seals it into the next [`Table`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    /// The place in the ledger's history.
    pub version: Version,
    /// The cluster's settings.
    pub settings: Settings,
    /// How long a taker waits when it gets no release. It outlasts every lease still running.
    pub wait: Duration,
    /// The version since which the lease has had its present length.
    pub lease_since: Version,
    /// A version known to be on a write quorum. A store that is behind it has been rolled back.
    pub settled: Version,
    /// The epoch of the last recovery from a lost store, or zero. Every lower fence is refused.
    pub barrier: Epoch,
    /// Whether replicas are still being formatted. Until that ends, nothing is given out.
    pub formatting: bool,
    /// Every value is above these.
    pub floors: Bounds,
    /// No limit passes these.
    pub ceilings: Bounds,
    /// How to reach the owners, those who may still be asked for a release, and some holders.
    pub peers: BTreeMap<MemberId, Peer>,
    /// Each section's owner and epoch.
    pub sections: Vec<Option<Fence>>,
    /// Each layout's worker ids. Only set 0 has any.
    pub pools: BTreeMap<LayoutId, Pool>,
}

/// Where a member runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    /// Its pod, for people.
    pub name: String,
    /// Its peer port, as `host:port`.
    pub address: String,
}

/// Who holds a layout's worker ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pool {
    /// Each holder's id, and the epoch at which it got it.
    pub holders: BTreeMap<MemberId, (WorkerId, Epoch)>,
    /// The ids that were used and are free again, least recently used first.
    pub resting: Vec<WorkerId>,
}

impl Contents {
    /// Version 1 of a new cluster's table, which gives nothing out and has no ceilings yet.
    pub fn new(settings: Settings) -> Self {
        Self {
            version: Version(1),
            wait: settings.wait(),
            lease_since: Version(1),
            settled: Version(0),
            barrier: Epoch(0),
            formatting: false,
            floors: Bounds::default(),
            ceilings: Bounds::default(),
            peers: BTreeMap::new(),
            sections: vec![None; settings.shape.sections.into()],
            pools: BTreeMap::new(),
            settings,
        }
    }

    /// Encodes these contents, which then can no longer change.
    pub fn seal(self) -> Arc<Table> {
        Draft::from(self).seal()
    }

    /// The same, with the fields that later releases have added.
    pub fn seal_with(self, extension: Extension) -> Arc<Table> {
        Draft { contents: self, extension }.seal()
    }

    /// The fence under which a section is owned.
    #[inline]
    pub fn fence(&self, section: Section) -> Option<Fence> {
        *self.sections.get(usize::from(section.0))?
    }

    /// The member that owns a section.
    #[inline]
    pub fn owner(&self, section: Section) -> Option<MemberId> {
        self.fence(section).map(|fence| fence.member)
    }

    /// Every section that has an owner, with its fence.
    pub fn owned(&self) -> impl Iterator<Item = (Section, Fence)> + '_ {
        (0..).zip(&self.sections).filter_map(|(index, fence)| Some((Section(index), (*fence)?)))
    }

    /// How many sections each owner has.
    pub fn shares(&self) -> BTreeMap<MemberId, usize> {
        let mut shares = BTreeMap::new();
        let mut owners = self.owned().map(|(_, fence)| fence.member).peekable();
        // Neighbours mostly have one owner, and a run needs only one look in the map.
        while let Some(owner) = owners.next() {
            let run = 1 + std::iter::from_fn(|| owners.next_if_eq(&owner)).count();
            *shares.entry(owner).or_default() += run;
        }
        shares
    }

    /// The value that a tag's counter stands at or above.
    pub fn tag_floor(&self, tag: &Tag, period: Period) -> u64 {
        // A period that had not begun by the old time ceiling cannot have been served.
        let served_before = period.earliest().0 <= self.floors.time.0;
        let recovered = if served_before { self.floors.tag(&tag.name).0 } else { 0 };
        recovered.max(tag.start - 1)
    }
}

/// Sealed [`Contents`].
///
/// A table keeps the bytes that it came as, and is passed on as those. So a sidecar of an old
/// release relays a newer release's table whole, and its digest is the same everywhere.
pub struct Table {
    contents: Contents,
    extension: Extension,
    bytes: Bytes,
    digest: u64,
    tags: BTreeMap<TagId, usize>,
}

impl Table {
    fn new(Draft { contents, extension }: Draft, bytes: Bytes) -> Arc<Self> {
        let tags = contents.settings.tags.iter().map(Tag::id).zip(0..).collect();
        Arc::new(Self { digest: xxh3_64(&bytes), contents, extension, bytes, tags })
    }

    /// Reads a table, and checks that it is whole and makes sense.
    pub fn decode(bytes: Bytes) -> Result<Arc<Self>, BadTable> {
        // Copied, so that the table does not pin the larger buffer that it arrived in.
        Ok(Self::new(codec::decode(&bytes)?, Bytes::copy_from_slice(&bytes)))
    }

    /// Whether a member is listed, and was answering when the table was written.
    pub fn expects_answer(&self, member: MemberId) -> bool {
        self.peers.contains_key(&member) && !self.extension.unresponsive.contains(&member)
    }

    /// What a member can do without.
    pub fn extension(&self) -> &Extension {
        &self.extension
    }

    /// The encoded table.
    pub fn bytes(&self) -> Bytes {
        self.bytes.clone()
    }

    /// Tells apart two tables of one version.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// The declared tag with this id.
    pub fn tag(&self, id: TagId) -> Option<&Tag> {
        self.settings.tags.get(*self.tags.get(&id)?)
    }

    /// What the tag with this id has as a series, if it stands for one.
    pub fn series(&self, id: TagId) -> Option<&Series> {
        self.extension.later.series.get(&id)
    }

    /// The declared tag that a counter is of, itself or as a key of its series.
    pub fn tag_of(&self, counter: Counter) -> Option<&Tag> {
        match counter {
            Counter::Key(_) => None,
            Counter::Tag(id, _) if counter.is_of_series() => {
                self.extension.later.series.range(id.kin()).find_map(|(id, _)| self.tag(*id))
            }
            Counter::Tag(id, _) => self.tag(id),
        }
    }
}

impl Deref for Table {
    type Target = Contents;

    fn deref(&self) -> &Contents {
        &self.contents
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Table {}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Table({}, {:016x})", self.version, self.digest)
    }
}
