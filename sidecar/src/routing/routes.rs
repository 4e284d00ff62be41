//! A table, arranged so that finding a section's owner is one small read.

use std::{collections::BTreeMap, sync::Arc};

use pawl_protocol::*;

use super::peer::Peer;

/// Where a section's calls go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Nobody,
    Here,
    /// To one of [`Routes::peers`].
    To(u16),
}

pub struct Routes {
    pub table: Arc<Table>,
    /// Every other member that the table lists, in the order of their ids.
    pub peers: Vec<(MemberId, Arc<Peer>)>,
    sections: Box<[Route]>,
}

impl Routes {
    /// Keeps the peers of `old` that are still wanted, and has `connect` make the others.
    pub fn new(
        table: Arc<Table>,
        own: MemberId,
        old: Option<&Self>,
        connect: impl Fn(&str) -> Peer,
    ) -> Self {
        let old = old.into_iter().flat_map(|old| &old.peers);
        let old: BTreeMap<_, _> = old.map(|(_, peer)| (peer.address(), peer)).collect();
        let peer = |address: &str| match old.get(address) {
            Some(&peer) => peer.clone(),
            None => Arc::new(connect(address)),
        };
        let others = table.peers.iter().filter(|(member, _)| **member != own);
        let peers: Vec<_> = others.map(|(member, it)| (*member, peer(&it.address))).collect();
        let route = |fence: &Option<Fence>| match fence {
            Some(fence) if fence.member == own => Route::Here,
            Some(fence) => (peers.binary_search_by_key(&fence.member, |(member, _)| *member))
                .map_or(Route::Nobody, |index| Route::To(index as u16)),
            None => Route::Nobody,
        };
        Self { sections: table.sections.iter().map(route).collect(), peers, table }
    }

    #[inline]
    pub fn route(&self, section: Section) -> Route {
        self.sections[usize::from(section.0)]
    }

    pub fn peer_at(&self, address: &str) -> Option<Arc<Peer>> {
        self.peers.iter().map(|(_, peer)| peer).find(|peer| peer.address() == address).cloned()
    }
}
