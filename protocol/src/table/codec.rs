//! A table's stored form: a format byte, an xxh3-64 checksum of the rest, and a protobuf message.
//!
//! Fields are only ever added, under new numbers. The format byte changes only if that fails.

use std::{collections::BTreeMap, iter, time::Duration};

use bytes::Bytes;
use prost::Message;
use xxhash_rust::xxh3::xxh3_64;

use super::{Bounds, Contents, Draft, Extension, Peer, Pool};
use crate::{settings::BadSetting, time::millis, *};

mod extension;
mod placement;
mod settings;

const FORMAT: u8 = 1;
/// The same message, once a store has been sealed. A process that would skip the placement, and go
/// on with the old store, cannot read it.
const MOVED_FORMAT: u8 = 2;

/// Bytes that are not a usable table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadTable {
    /// From a later release.
    #[error("the table has format {0}, and this release reads only up to format {MOVED_FORMAT}")]
    Format(u8),
    /// Cut short, changed, or never a table.
    #[error("the table is damaged: {0}")]
    Damaged(&'static str),
    /// Whole, but with a setting that this release cannot use.
    #[error("in the table, {0}")]
    Setting(#[from] BadSetting),
}

#[derive(Message)]
struct TableMessage {
    #[prost(uint64, tag = 1)]
    version: u64,
    #[prost(message, required, tag = 2)]
    settings: settings::SettingsMessage,
    #[prost(uint64, tag = 3)]
    wait_nanos: u64,
    #[prost(uint64, tag = 4)]
    lease_since: u64,
    #[prost(uint64, tag = 5)]
    settled: u64,
    #[prost(uint64, tag = 6)]
    barrier: u64,
    #[prost(bool, tag = 7)]
    formatting: bool,
    #[prost(message, required, tag = 8)]
    floors: BoundsMessage,
    #[prost(message, required, tag = 9)]
    ceilings: BoundsMessage,
    #[prost(message, repeated, tag = 10)]
    peers: Vec<PeerMessage>,
    #[prost(message, repeated, tag = 11)]
    ranges: Vec<RangeMessage>,
    #[prost(message, repeated, tag = 12)]
    pools: Vec<PoolMessage>,
    #[prost(message, optional, tag = 13)]
    extension: Option<extension::ExtensionMessage>,
    #[prost(message, optional, tag = 14)]
    hidden: Option<settings::HiddenMessage>,
}

#[derive(Message)]
struct BoundsMessage {
    #[prost(uint64, tag = 1)]
    sequences: u64,
    #[prost(uint64, tag = 2)]
    time: u64,
    #[prost(btree_map = "string, uint64", tag = 3)]
    tags: BTreeMap<String, u64>,
}

#[derive(Message)]
struct PeerMessage {
    #[prost(fixed64, tag = 1)]
    member: u64,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(string, tag = 3)]
    address: String,
}

/// Adjacent sections under one fence.
#[derive(Message)]
struct RangeMessage {
    #[prost(uint32, tag = 1)]
    length: u32,
    /// The owner's place among the peers, counted from 1. Zero is nobody.
    #[prost(uint32, tag = 2)]
    owner: u32,
    #[prost(uint64, tag = 3)]
    epoch: u64,
}

/// The holders are three lists of one length.
#[derive(Message)]
struct PoolMessage {
    #[prost(fixed64, tag = 1)]
    layout: u64,
    #[prost(fixed64, repeated, tag = 2)]
    members: Vec<u64>,
    #[prost(uint32, repeated, tag = 3)]
    workers: Vec<u32>,
    #[prost(uint64, repeated, tag = 4)]
    epochs: Vec<u64>,
    #[prost(uint32, repeated, tag = 5)]
    resting: Vec<u32>,
}

pub(super) fn encode(Draft { contents, extension }: &Draft) -> Bytes {
    let places: BTreeMap<_, _> = contents.peers.keys().zip(1..).collect();
    let peer = |(member, peer): (&MemberId, &Peer)| PeerMessage {
        member: member.0,
        name: peer.name.clone(),
        address: peer.address.clone(),
    };
    let range = |run: &[Option<Fence>]| RangeMessage {
        length: run.len() as u32,
        owner: run[0].map_or(0, |fence| places[&fence.member]),
        epoch: run[0].map_or(0, |fence| fence.epoch.0),
    };
    let body = TableMessage {
        version: contents.version.0,
        settings: settings::SettingsMessage::of(&contents.settings, &extension.later),
        hidden: settings::HiddenMessage::of(&contents.settings, &extension.later),
        wait_nanos: (Moment(0) + contents.wait).0,
        lease_since: contents.lease_since.0,
        settled: contents.settled.0,
        barrier: contents.barrier.0,
        formatting: contents.formatting,
        floors: (&contents.floors).into(),
        ceilings: (&contents.ceilings).into(),
        peers: contents.peers.iter().map(peer).collect(),
        ranges: contents.sections.chunk_by(PartialEq::eq).map(range).collect(),
        pools: contents.pools.iter().map(encode_pool).collect(),
        extension: (*extension != Extension::default()).then(|| extension.into()),
    }
    .encode_to_vec();
    let has_moved = extension.placement.as_ref().is_some_and(|it| it.stage() > 0);
    let format = if has_moved { MOVED_FORMAT } else { FORMAT };
    [&[format][..], &xxh3_64(&body).to_le_bytes(), &body].concat().into()
}

pub(super) fn decode(bytes: &[u8]) -> Result<Draft, BadTable> {
    let cut_short = || BadTable::Damaged("it is cut short");
    let (&format, rest) = bytes.split_first().ok_or_else(cut_short)?;
    if !matches!(format, FORMAT | MOVED_FORMAT) {
        return Err(BadTable::Format(format));
    }
    let (checksum, body) = rest.split_first_chunk().ok_or_else(cut_short)?;
    if u64::from_le_bytes(*checksum) != xxh3_64(body) {
        return Err(BadTable::Damaged("its checksum is wrong"));
    }
    let mut table =
        TableMessage::decode(body).map_err(|_| BadTable::Damaged("it does not parse"))?;
    table.hidden.unwrap_or_default().put_back(&mut table.settings);
    let settings = Settings::try_from(table.settings)?;
    settings.check()?;
    let peer = |peer: PeerMessage| {
        (MemberId(peer.member), Peer { name: peer.name, address: peer.address })
    };
    let contents = Contents {
        version: Version(table.version),
        wait: Duration::from_nanos(table.wait_nanos),
        lease_since: Version(table.lease_since),
        settled: Version(table.settled),
        barrier: Epoch(table.barrier),
        formatting: table.formatting,
        floors: table.floors.into(),
        ceilings: table.ceilings.into(),
        sections: decode_ranges(&table.ranges, &table.peers, settings.shape.sections)?,
        peers: table.peers.into_iter().map(peer).collect(),
        pools: table.pools.into_iter().map(decode_pool).collect::<Result<_, _>>()?,
        settings,
    };
    let extension = table.extension.map(Extension::try_from).transpose()?.unwrap_or_default();
    check_numbers(&contents).map(|()| Draft { contents, extension })
}

/// Refuses numbers that would wrap: a version as it rises, or a worker id into an ID's time.
fn check_numbers(contents: &Contents) -> Result<(), BadTable> {
    let Contents { version, barrier, settings, pools, .. } = contents;
    let epochs = contents.owned().map(|(_, fence)| fence.epoch.0);
    if epochs.chain([version.0, barrier.0]).any(|number| number > HIGHEST_VALUE) {
        return Err(BadTable::Damaged("a version is too large"));
    }
    for layout in &settings.layouts {
        let mut held = pools.get(&layout.id()).into_iter().flat_map(|pool| pool.holders.values());
        if held.any(|(worker, _)| u32::from(worker.0) >> layout.worker_bits != 0) {
            return Err(BadTable::Damaged("a worker id does not fit its layout"));
        }
    }
    Ok(())
}

fn decode_ranges(
    ranges: &[RangeMessage],
    peers: &[PeerMessage],
    count: u16,
) -> Result<Vec<Option<Fence>>, BadTable> {
    if ranges.iter().map(|range| u64::from(range.length)).sum::<u64>() != u64::from(count) {
        return Err(BadTable::Damaged("its ranges do not add up to its sections"));
    }
    let mut sections = Vec::with_capacity(count.into());
    for range in ranges {
        let owner = (range.owner as usize).checked_sub(1).map(|place| peers.get(place));
        let owner = owner.map(|peer| peer.ok_or(BadTable::Damaged("an owner is not listed")));
        let fence =
            |peer: &PeerMessage| Fence { epoch: Epoch(range.epoch), member: MemberId(peer.member) };
        sections.extend(iter::repeat_n(owner.transpose()?.map(fence), range.length as usize));
    }
    Ok(sections)
}

fn encode_pool((layout, pool): (&LayoutId, &Pool)) -> PoolMessage {
    PoolMessage {
        layout: layout.0,
        members: pool.holders.keys().map(|member| member.0).collect(),
        workers: pool.holders.values().map(|(worker, _)| worker.0.into()).collect(),
        epochs: pool.holders.values().map(|(_, epoch)| epoch.0).collect(),
        resting: pool.resting.iter().map(|worker| worker.0.into()).collect(),
    }
}

fn decode_pool(pool: PoolMessage) -> Result<(LayoutId, Pool), BadTable> {
    if pool.workers.len() != pool.members.len() || pool.epochs.len() != pool.members.len() {
        return Err(BadTable::Damaged("its lists of holders differ in length"));
    }
    let workers = |ids: Vec<u32>| -> Result<Vec<_>, _> {
        ids.into_iter().map(|id| narrow(id).map(WorkerId)).collect()
    };
    let held = workers(pool.workers)?.into_iter().zip(pool.epochs.into_iter().map(Epoch));
    let holders = pool.members.into_iter().map(MemberId).zip(held).collect();
    Ok((LayoutId(pool.layout), Pool { holders, resting: workers(pool.resting)? }))
}

fn narrow<T: TryFrom<u32>>(value: u32) -> Result<T, BadTable> {
    value.try_into().map_err(|_| BadTable::Damaged("a number is too large for its field"))
}

impl From<&Bounds> for BoundsMessage {
    fn from(bounds: &Bounds) -> Self {
        let tags = bounds.tags.iter().map(|(name, bound)| (name.clone(), bound.0)).collect();
        Self { sequences: bounds.sequences.0, time: bounds.time.0, tags }
    }
}

impl From<BoundsMessage> for Bounds {
    fn from(bounds: BoundsMessage) -> Self {
        let tags = bounds.tags.into_iter().map(|(name, bound)| (name, Limit(bound))).collect();
        Self { sequences: Limit(bounds.sequences), time: Limit(bounds.time), tags }
    }
}

#[cfg(test)]
mod tests;
