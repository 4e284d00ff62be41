//! Reading and writing every record, when a set moves from an etcd or to one.

use std::collections::BTreeMap;

use pawl_api::peer::decode_record;
use pawl_protocol::replica::Refusal;

use super::{wire::Entry, *};

impl EtcdStore {
    /// The table, and every record as it was at some instant under that table's stage.
    pub(super) async fn whole_state(&self) -> Result<State, StoreError> {
        let Reading { marker, table, .. } = self.read(&BTreeSet::new()).await?;
        let table = table.ok_or_else(|| in_etcd(Refusal::Empty))?;
        let reply = self.endpoints.send(self.if_owned(self.keys.read_all(marker))).await?;
        if !reply.held || reply.header.cluster_id != marker.cluster_id {
            return Err(in_etcd(Refusal::Restarted));
        }
        let record = |Entry { key, value, .. }| Some((self.keys.record_at(&key)?, value));
        let decoded = |(id, bytes): (_, bytes::Bytes)| decode_record(&bytes).map(|it| (id, it));
        let records: Result<_, _> = reply.listed().filter_map(record).map(decoded).collect();
        Ok(State { records: records.map_err(in_etcd)?, ..State::formatted(table) })
    }

    /// Takes these records in, in as many transactions as they need, and leaves the table alone.
    pub(super) async fn put_records(
        &self,
        boot: BootId,
        records: &BTreeMap<RecordId, Record>,
    ) -> Result<(), StoreError> {
        let ids = Vec::from_iter(records.keys().copied());
        let mut parts = Vec::from_iter(ids.chunks(MAX_RECORDS));
        while let Some(part) = parts.pop() {
            let reading = in_time(self.read(&part.iter().copied().collect())).await?;
            if reading.marker.boot != boot {
                return Err(in_etcd(Refusal::Restarted));
            }
            let merged = |id: &RecordId| {
                let mut record = reading.records.get(id).cloned().unwrap_or_default().1;
                record.merge(&records[id]);
                (*id, record)
            };
            let Some(write) = self.keys.write(&reading, None, &part.iter().map(merged).collect())
            else {
                continue;
            };
            if part.len() > 1 && write.encoded_len() > MAX_BYTES {
                parts.extend(part.chunks(part.len() / 2));
            } else if !in_time(self.write(&reading, write)).await? {
                parts.push(part);
            }
        }
        Ok(())
    }
}
