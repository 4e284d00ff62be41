//! The extension's part of a table's stored form.

use super::{
    placement::PlacementMessage,
    settings::{CycleMessage, LayoutMessage},
    *,
};
use crate::{
    series::Series,
    settings::{LaterFields, Stride},
    table::{ClockFloor, Extension, Heir, RemovedTag},
};

#[derive(Message)]
pub(super) struct ExtensionMessage {
    #[prost(message, repeated, tag = 1)]
    removed_tags: Vec<RemovedTagMessage>,
    #[prost(message, repeated, tag = 2)]
    removed_layouts: Vec<LayoutMessage>,
    #[prost(uint64, optional, tag = 3)]
    sequences_rate: Option<u64>,
    #[prost(btree_map = "fixed64, uint64", tag = 4)]
    tag_rates: BTreeMap<u64, u64>,
    #[prost(string, optional, tag = 5)]
    predecessor: Option<String>,
    #[prost(message, optional, tag = 6)]
    heir: Option<HeirMessage>,
    #[prost(bool, tag = 7)]
    closed: bool,
    #[prost(bool, tag = 8)]
    stale_ceilings: bool,
    #[prost(fixed64, repeated, tag = 9)]
    unresponsive: Vec<u64>,
    #[prost(bool, tag = 10)]
    all_leaving: bool,
    #[prost(message, repeated, tag = 11)]
    strides: Vec<StrideMessage>,
    #[prost(fixed64, repeated, tag = 12)]
    sequence_first: Vec<u64>,
    #[prost(fixed64, repeated, tag = 13)]
    yearly: Vec<u64>,
    #[prost(message, repeated, tag = 14)]
    series: Vec<SeriesMessage>,
    #[prost(message, optional, tag = 15)]
    placement: Option<PlacementMessage>,
}

#[derive(Message)]
struct SeriesMessage {
    #[prost(fixed64, tag = 1)]
    tag: u64,
    #[prost(string, tag = 2)]
    format: String,
    #[prost(string, tag = 3)]
    time_zone: String,
    #[prost(uint32, tag = 4)]
    max_keys: u32,
}

#[derive(Message)]
struct StrideMessage {
    #[prost(fixed64, tag = 1)]
    tag: u64,
    #[prost(uint32, tag = 2)]
    step: u32,
    #[prost(uint32, tag = 3)]
    offset: u32,
}

#[derive(Message)]
struct RemovedTagMessage {
    #[prost(fixed64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    start: u64,
    #[prost(bool, tag = 3)]
    ordered: bool,
    #[prost(message, optional, tag = 4)]
    cycle: Option<CycleMessage>,
    #[prost(uint64, tag = 5)]
    headroom: u64,
}

#[derive(Message)]
struct HeirMessage {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 2)]
    uid: String,
}

impl From<&Extension> for ExtensionMessage {
    fn from(extension: &Extension) -> Self {
        let tag = |(id, tag): (&TagId, &RemovedTag)| RemovedTagMessage {
            id: id.0,
            start: tag.start,
            ordered: tag.ordered,
            cycle: tag.cycle.as_ref().map(Into::into),
            headroom: tag.headroom,
        };
        let stride = |(tag, it): (&TagId, &Stride)| StrideMessage {
            tag: tag.0,
            step: it.step(),
            offset: it.offset(),
        };
        let series = |(tag, it): (&TagId, &Series)| SeriesMessage {
            tag: tag.0,
            format: it.format.to_string(),
            time_zone: it.time_zone.clone(),
            max_keys: it.max_keys,
        };
        Self {
            yearly: extension.later.yearly.iter().map(|tag| tag.0).collect(),
            series: extension.later.series.iter().map(series).collect(),
            strides: extension.later.strides.iter().map(stride).collect(),
            sequence_first: extension.later.sequence_first.iter().map(|it| it.0).collect(),
            removed_tags: extension.removed_tags.iter().map(tag).collect(),
            removed_layouts: extension.removed_layouts.values().map(Into::into).collect(),
            sequences_rate: extension.clock_floor.sequences,
            tag_rates: extension.clock_floor.tags.iter().map(|(id, rate)| (id.0, *rate)).collect(),
            predecessor: extension.predecessor.clone(),
            heir: extension.heir.clone().map(|Heir { name, uid }| HeirMessage { name, uid }),
            closed: extension.closed,
            stale_ceilings: extension.stale_ceilings,
            unresponsive: extension.unresponsive.iter().map(|member| member.0).collect(),
            all_leaving: extension.all_leaving,
            placement: extension.placement.as_ref().map(Into::into),
        }
    }
}

impl TryFrom<ExtensionMessage> for Extension {
    type Error = BadTable;

    fn try_from(message: ExtensionMessage) -> Result<Self, BadTable> {
        let tag = |RemovedTagMessage { id, start, ordered, cycle, headroom }| {
            let cycle = cycle.map(TryInto::try_into).transpose();
            cycle.map(|cycle| (TagId(id), RemovedTag { start, ordered, cycle, headroom }))
        };
        let layout = |it| snowflake::Layout::try_from(it).map(|it| (it.name.clone(), it));
        let (tags, layouts) = (message.removed_tags, message.removed_layouts);
        let stride = |StrideMessage { tag, step, offset }| {
            let stride = Stride::new(narrow(step)?, narrow(offset)?);
            Ok((TagId(tag), stride.ok_or(BadTable::Damaged("an offset is not within its stride"))?))
        };
        let series = |SeriesMessage { tag, format, time_zone, max_keys }| {
            let format = format.parse().map_err(|_| BadTable::Damaged("a format is unreadable"))?;
            Ok((TagId(tag), Series::new(format, time_zone, max_keys)))
        };
        Ok(Self {
            later: LaterFields {
                yearly: message.yearly.into_iter().map(TagId).collect(),
                series: message.series.into_iter().map(series).collect::<Result<_, BadTable>>()?,
                strides: message
                    .strides
                    .into_iter()
                    .map(stride)
                    .collect::<Result<_, BadTable>>()?,
                sequence_first: message.sequence_first.into_iter().map(LayoutId).collect(),
            },
            removed_tags: tags.into_iter().map(tag).collect::<Result<_, _>>()?,
            removed_layouts: layouts.into_iter().map(layout).collect::<Result<_, _>>()?,
            clock_floor: ClockFloor {
                sequences: message.sequences_rate,
                tags: message.tag_rates.into_iter().map(|(id, rate)| (TagId(id), rate)).collect(),
            },
            predecessor: message.predecessor,
            heir: message.heir.map(|HeirMessage { name, uid }| Heir { name, uid }),
            closed: message.closed,
            stale_ceilings: message.stale_ceilings,
            unresponsive: message.unresponsive.into_iter().map(MemberId).collect(),
            all_leaving: message.all_leaving,
            placement: message.placement.map(TryInto::try_into).transpose()?,
        })
    }
}
