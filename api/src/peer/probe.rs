//! The arbiter's probe of a member.

use std::sync::Arc;

use pawl_protocol::{SetId, Table, member::Report};
use tonic::Status;

use super::{
    each,
    wire::{ProbeRequest, member_client::MemberClient},
};
use crate::link::{Link, Links, Role};

/// What a member answers to a probe.
#[derive(Clone, Debug)]
pub struct Probed {
    /// The release of Pawl that it runs.
    pub release: String,
    /// One report for each set, in order.
    pub reports: Vec<Report>,
}

/// The arbiter's link to one member.
#[derive(Clone, Debug)]
pub struct MemberLink(MemberClient<Link>);

impl MemberLink {
    /// A link to the member at `host:port`.
    pub fn new(links: &Links, address: &str) -> Self {
        Self(MemberClient::new(links.link(Role::Member, address)))
    }

    /// Gives the member these tables, and asks how it stands then.
    pub async fn probe(
        &self,
        tables: &[(SetId, Arc<Table>)],
        leading: bool,
    ) -> Result<Probed, Status> {
        let tables = tables.iter().map(|(set, table)| (set.0.into(), table.bytes())).collect();
        let reply = self.0.clone().probe(ProbeRequest { tables, leading }).await?.into_inner();
        Ok(Probed { release: reply.release, reports: each(reply.reports, TryInto::try_into)? })
    }
}
