//! The settings' part of a table's stored form.

use super::*;
use crate::{
    settings::{Cycle, Every, LaterFields, Tag},
    snowflake::Layout,
};

#[derive(Message)]
pub(super) struct SettingsMessage {
    #[prost(uint32, tag = 1)]
    sets: u32,
    #[prost(uint32, tag = 2)]
    sections: u32,
    #[prost(uint64, tag = 3)]
    section_size: u64,
    #[prost(uint32, tag = 4)]
    replicas: u32,
    #[prost(uint32, tag = 5)]
    read_quorum: u32,
    #[prost(uint32, tag = 6)]
    write_quorum: u32,
    #[prost(uint64, tag = 7)]
    step: u64,
    #[prost(uint64, tag = 8)]
    floor: u64,
    #[prost(uint64, tag = 9)]
    max_value: u64,
    #[prost(uint64, tag = 10)]
    headroom: u64,
    #[prost(uint32, tag = 11)]
    random_increment: u32,
    #[prost(uint64, tag = 12)]
    lease_millis: u64,
    #[prost(uint32, tag = 13)]
    max_owners: u32,
    #[prost(uint64, tag = 14)]
    counter_memory: u64,
    #[prost(uint64, tag = 15)]
    deadline_millis: u64,
    #[prost(uint64, tag = 16)]
    max_clock_skew_millis: u64,
    #[prost(message, repeated, tag = 17)]
    tags: Vec<TagMessage>,
    #[prost(message, repeated, tag = 18)]
    layouts: Vec<LayoutMessage>,
}

#[derive(PartialEq, Message)]
struct TagMessage {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(uint64, tag = 2)]
    start: u64,
    #[prost(uint32, tag = 3)]
    block_size: u32,
    #[prost(bool, tag = 4)]
    ordered: bool,
    #[prost(uint64, tag = 5)]
    max_value: u64,
    #[prost(uint64, tag = 6)]
    headroom: u64,
    #[prost(uint32, tag = 7)]
    random_increment: u32,
    #[prost(message, optional, tag = 8)]
    cycle: Option<CycleMessage>,
}

#[derive(PartialEq, Message)]
pub(super) struct CycleMessage {
    #[prost(bool, tag = 1)]
    monthly: bool,
    #[prost(string, tag = 2)]
    time_zone: String,
    #[prost(uint32, tag = 3)]
    retain: u32,
}

#[derive(PartialEq, Message)]
pub(super) struct LayoutMessage {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(uint64, tag = 2)]
    epoch: u64,
    #[prost(uint64, tag = 3)]
    time_unit_millis: u64,
    #[prost(uint32, tag = 4)]
    time_bits: u32,
    #[prost(uint32, tag = 5)]
    worker_bits: u32,
    #[prost(uint32, tag = 6)]
    sequence_bits: u32,
    #[prost(uint32, tag = 7)]
    min_worker: u32,
    #[prost(uint32, tag = 8)]
    max_worker: u32,
    #[prost(uint64, tag = 9)]
    not_before: u64,
}

/// The tags and layouts that the first release must not see, by their places in the lists.
#[derive(PartialEq, Message)]
pub(super) struct HiddenMessage {
    #[prost(btree_map = "uint32, message", tag = 1)]
    tags: BTreeMap<u32, TagMessage>,
    #[prost(btree_map = "uint32, message", tag = 2)]
    layouts: BTreeMap<u32, LayoutMessage>,
}

impl HiddenMessage {
    pub fn of(settings: &Settings, later: &LaterFields) -> Option<Self> {
        let tags = (0..).zip(&settings.tags).filter(|(_, tag)| later.hides_tag(tag));
        let layouts = (0..).zip(&settings.layouts).filter(|(_, it)| later.hides_layout(it));
        let hidden = Self {
            tags: tags.map(|(place, tag)| (place, tag.into())).collect(),
            layouts: layouts.map(|(place, layout)| (place, layout.into())).collect(),
        };
        (hidden != Self::default()).then_some(hidden)
    }

    pub fn put_back(self, settings: &mut SettingsMessage) {
        fn insert<T>(list: &mut Vec<T>, items: BTreeMap<u32, T>) {
            for (place, item) in items {
                list.insert(list.len().min(place as usize), item);
            }
        }
        insert(&mut settings.tags, self.tags);
        insert(&mut settings.layouts, self.layouts);
    }
}

impl SettingsMessage {
    /// All but what is [hidden](HiddenMessage).
    pub fn of(settings: &Settings, later: &LaterFields) -> Self {
        let Shape { sets, sections, section_size, quorums } = settings.shape;
        Self {
            sets: sets.into(),
            sections: sections.into(),
            section_size,
            replicas: quorums.replicas.into(),
            read_quorum: quorums.read.into(),
            write_quorum: quorums.write.into(),
            step: settings.step,
            floor: settings.floor,
            max_value: settings.max_value,
            headroom: settings.headroom,
            random_increment: settings.random_increment,
            lease_millis: millis(settings.lease),
            max_owners: settings.max_owners.into(),
            counter_memory: settings.counter_memory,
            deadline_millis: millis(settings.deadline),
            max_clock_skew_millis: millis(settings.max_clock_skew),
            tags: settings.tags.iter().filter(|it| !later.hides_tag(it)).map(Into::into).collect(),
            layouts: (settings.layouts.iter().filter(|it| !later.hides_layout(it)))
                .map(Into::into)
                .collect(),
        }
    }
}

impl TryFrom<SettingsMessage> for Settings {
    type Error = BadTable;

    fn try_from(message: SettingsMessage) -> Result<Self, BadTable> {
        Ok(Self {
            shape: Shape {
                sets: narrow(message.sets)?,
                sections: narrow(message.sections)?,
                section_size: message.section_size,
                quorums: Quorums {
                    replicas: narrow(message.replicas)?,
                    read: narrow(message.read_quorum)?,
                    write: narrow(message.write_quorum)?,
                },
            },
            step: message.step,
            floor: message.floor,
            max_value: message.max_value,
            headroom: message.headroom,
            random_increment: message.random_increment,
            lease: Duration::from_millis(message.lease_millis),
            max_owners: narrow(message.max_owners)?,
            counter_memory: message.counter_memory,
            deadline: Duration::from_millis(message.deadline_millis),
            max_clock_skew: Duration::from_millis(message.max_clock_skew_millis),
            tags: message.tags.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?,
            layouts: message
                .layouts
                .into_iter()
                .map(TryInto::try_into)
                .collect::<Result<_, _>>()?,
        })
    }
}

impl From<&Tag> for TagMessage {
    fn from(tag: &Tag) -> Self {
        Self {
            name: tag.name.clone(),
            start: tag.start,
            block_size: tag.block_size,
            ordered: tag.ordered,
            max_value: tag.max_value,
            headroom: tag.headroom,
            random_increment: tag.random_increment,
            cycle: tag.cycle.as_ref().map(Into::into),
        }
    }
}

impl TryFrom<TagMessage> for Tag {
    type Error = BadTable;

    fn try_from(message: TagMessage) -> Result<Self, BadTable> {
        Ok(Self {
            name: message.name,
            start: message.start,
            block_size: message.block_size,
            ordered: message.ordered,
            max_value: message.max_value,
            headroom: message.headroom,
            random_increment: message.random_increment,
            cycle: message.cycle.map(TryInto::try_into).transpose()?,
        })
    }
}

impl From<&Cycle> for CycleMessage {
    fn from(cycle: &Cycle) -> Self {
        Self {
            monthly: cycle.every == Every::Month,
            time_zone: cycle.time_zone.clone(),
            retain: cycle.retain.into(),
        }
    }
}

impl TryFrom<CycleMessage> for Cycle {
    type Error = BadTable;

    fn try_from(message: CycleMessage) -> Result<Self, BadTable> {
        let every = if message.monthly { Every::Month } else { Every::Day };
        Ok(Self { every, time_zone: message.time_zone, retain: narrow(message.retain)? })
    }
}

impl From<&Layout> for LayoutMessage {
    fn from(layout: &Layout) -> Self {
        Self {
            name: layout.name.clone(),
            epoch: layout.epoch.0,
            time_unit_millis: millis(layout.time_unit),
            time_bits: layout.time_bits.into(),
            worker_bits: layout.worker_bits.into(),
            sequence_bits: layout.sequence_bits.into(),
            min_worker: layout.worker_ids.start().0.into(),
            max_worker: layout.worker_ids.end().0.into(),
            not_before: layout.not_before.0,
        }
    }
}

impl TryFrom<LayoutMessage> for Layout {
    type Error = BadTable;

    fn try_from(message: LayoutMessage) -> Result<Self, BadTable> {
        Ok(Self {
            name: message.name,
            epoch: WallTime(message.epoch),
            time_unit: Duration::from_millis(message.time_unit_millis),
            time_bits: narrow(message.time_bits)?,
            worker_bits: narrow(message.worker_bits)?,
            sequence_bits: narrow(message.sequence_bits)?,
            worker_ids: WorkerId(narrow(message.min_worker)?)
                ..=WorkerId(narrow(message.max_worker)?),
            not_before: WallTime(message.not_before),
        })
    }
}
