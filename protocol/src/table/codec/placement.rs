//! The placement's part of a table's stored form.

use super::*;
use crate::table::{Addresses, Placement, Site};

#[derive(Message)]
pub(super) struct PlacementMessage {
    #[prost(message, required, tag = 1)]
    site: SiteMessage,
    #[prost(message, optional, tag = 2)]
    next: Option<SiteMessage>,
    #[prost(bool, tag = 3)]
    sealed: bool,
    #[prost(uint32, tag = 4)]
    last_id: u32,
}

#[derive(Message)]
struct SiteMessage {
    #[prost(uint32, tag = 1)]
    id: u32,
    #[prost(uint32, tag = 2)]
    read: u32,
    #[prost(uint32, tag = 3)]
    write: u32,
    #[prost(string, repeated, tag = 4)]
    addresses: Vec<String>,
    #[prost(bool, tag = 5)]
    is_etcd: bool,
    #[prost(string, tag = 6)]
    description: String,
}

impl From<&Placement> for PlacementMessage {
    fn from(Placement { site, next, sealed, last_id }: &Placement) -> Self {
        let (site, next) = (site.into(), next.as_ref().map(Into::into));
        Self { site, next, sealed: *sealed, last_id: last_id.0.into() }
    }
}

impl TryFrom<PlacementMessage> for Placement {
    type Error = BadTable;

    fn try_from(message: PlacementMessage) -> Result<Self, BadTable> {
        let PlacementMessage { site, next, sealed, last_id } = message;
        if sealed && next.is_none() {
            return Err(BadTable::Damaged("its store is sealed, and has no successor"));
        }
        let (site, next) = (site.try_into()?, next.map(TryInto::try_into).transpose()?);
        Ok(Self { site, next, sealed, last_id: StoreId(narrow(last_id)?) })
    }
}

impl From<&Site> for SiteMessage {
    fn from(site: &Site) -> Self {
        let (Addresses::Replicas(addresses) | Addresses::Etcd(addresses)) = &site.addresses;
        Self {
            id: site.id.0.into(),
            read: site.quorums.read.into(),
            write: site.quorums.write.into(),
            addresses: addresses.clone(),
            is_etcd: site.is_etcd(),
            description: site.description.clone(),
        }
    }
}

impl TryFrom<SiteMessage> for Site {
    type Error = BadTable;

    fn try_from(message: SiteMessage) -> Result<Self, BadTable> {
        let SiteMessage { id, read, write, addresses, is_etcd, description } = message;
        let (replicas, addresses) = match is_etcd {
            true => (1, Addresses::Etcd(addresses)),
            false => (narrow(addresses.len() as u32)?, Addresses::Replicas(addresses)),
        };
        let quorums = Quorums { replicas, read: narrow(read)?, write: narrow(write)? };
        Shape { quorums, ..Shape::default() }.check()?;
        Ok(Self { id: StoreId(narrow(id)?), quorums, addresses, description })
    }
}
