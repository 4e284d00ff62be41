//! Fences, limits and records.

use pawl_protocol::*;
use prost::Message;

use super::{BadMessage, each, narrow, required, wire};

/// The first byte of a stored record.
const FORMAT: u8 = 1;

/// A record's stored form.
pub fn encode_record(record: &Record) -> Vec<u8> {
    [vec![FORMAT], wire::Record::from(record).encode_to_vec()].concat()
}

/// Reads a record's stored form.
pub fn decode_record(bytes: &[u8]) -> Result<Record, BadMessage> {
    let [FORMAT, body @ ..] = bytes else {
        return Err(BadMessage::Malformed("the record is of an unknown format"));
    };
    let record = wire::Record::decode(body);
    record.map_err(|_| BadMessage::Malformed("the record does not parse"))?.try_into()
}

impl From<Fence> for wire::Fence {
    fn from(fence: Fence) -> Self {
        Self { epoch: fence.epoch.0, member: fence.member.0 }
    }
}

impl From<wire::Fence> for Fence {
    fn from(fence: wire::Fence) -> Self {
        Self { epoch: Epoch(fence.epoch), member: MemberId(fence.member) }
    }
}

impl wire::CounterValue {
    pub(super) fn new(counter: Counter, value: u64) -> Self {
        let counter = match counter {
            Counter::Key(id) => wire::Counter { id, period: None },
            Counter::Tag(tag, period) => wire::Counter { id: tag.0, period: Some(period.0) },
        };
        Self { counter: Some(counter), value }
    }

    pub(super) fn read(self) -> Result<(Counter, u64), BadMessage> {
        let wire::Counter { id, period } = required(self.counter)?;
        let tag = |period| Counter::Tag(TagId(id), Period(period));
        Ok((period.map_or(Counter::Key(id), tag), self.value))
    }
}

impl From<&Limits> for wire::Limits {
    fn from(limits: &Limits) -> Self {
        let private = limits.private.iter();
        Self {
            shared: limits.shared.0,
            private: private.map(|(it, limit)| wire::CounterValue::new(*it, limit.0)).collect(),
            horizons: limits.horizons.iter().map(|(tag, period)| (tag.0, period.0)).collect(),
        }
    }
}

impl TryFrom<wire::Limits> for Limits {
    type Error = BadMessage;

    fn try_from(limits: wire::Limits) -> Result<Self, BadMessage> {
        let private = |it: wire::CounterValue| it.read().map(|(it, limit)| (it, Limit(limit)));
        Ok(Self {
            shared: Limit(limits.shared),
            private: each(limits.private, private)?,
            horizons: each(limits.horizons, |(tag, period)| Ok((TagId(tag), Period(period))))?,
        })
    }
}

impl From<RecordId> for wire::RecordId {
    fn from(id: RecordId) -> Self {
        match id {
            RecordId::Section(section) => Self { index: section.0.into(), layout: None },
            RecordId::Worker(layout, id) => Self { index: id.0.into(), layout: Some(layout.0) },
        }
    }
}

impl TryFrom<wire::RecordId> for RecordId {
    type Error = BadMessage;

    fn try_from(id: wire::RecordId) -> Result<Self, BadMessage> {
        let index = narrow(id.index)?;
        let worker = |layout| Self::Worker(LayoutId(layout), WorkerId(index));
        Ok(id.layout.map_or(Self::Section(Section(index)), worker))
    }
}

impl From<&Record> for wire::Record {
    fn from(record: &Record) -> Self {
        Self {
            fence: Some(record.fence.into()),
            raised_by: record.raised_by.map(Into::into),
            limits: Some((&record.limits).into()),
        }
    }
}

impl TryFrom<wire::Record> for Record {
    type Error = BadMessage;

    fn try_from(record: wire::Record) -> Result<Self, BadMessage> {
        Ok(Self {
            fence: required(record.fence)?.into(),
            raised_by: record.raised_by.map(Into::into),
            limits: required(record.limits)?.try_into()?,
        })
    }
}

impl wire::Claim {
    pub(super) fn new(id: RecordId, fence: Fence, limits: Option<&Limits>) -> Self {
        Self { id: Some(id.into()), fence: Some(fence.into()), limits: limits.map(Into::into) }
    }

    pub(super) fn read(&self) -> Result<(RecordId, Fence), BadMessage> {
        Ok((required(self.id)?.try_into()?, required(self.fence)?.into()))
    }
}
