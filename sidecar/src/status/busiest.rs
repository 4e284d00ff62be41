//! The keys, tags and callers that have had the most calls lately.

use std::net::{IpAddr, SocketAddr};

use maud::{Markup, html};
use pawl_api::clock;
use pawl_protocol::{Place, Table};
use serde::{Deserialize, Serialize};

use crate::ids::IdService;

/// The most of each kind.
const MAX_LISTED: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct Busy {
    /// `key`, `tag` or `caller`.
    pub kind: String,
    pub name: String,
    /// Its least share of that kind's sampled calls.
    pub percent: u64,
}

impl Busy {
    pub fn all(service: &IdService, tables: &[&Table]) -> Vec<Self> {
        let (hottest, now) = (&service.metrics().hottest, clock::moment());
        let keys = hottest.keys.lock().shares(now).into_iter().map(|(key, text, percent)| {
            let Place { set, section } = service.router.shape.place(key);
            (text.unwrap_or_else(|| format!("(one in section {section} of set {set})")), percent)
        });
        let tags =
            hottest.tags.lock().shares(now).into_iter().map(|(name, (), percent)| (name, percent));
        let callers = hottest.callers.lock().shares(now).into_iter();
        let callers = callers.map(|(address, (), percent)| (caller(address, tables), percent));
        [Self::list("key", keys), Self::list("tag", tags), Self::list("caller", callers)]
            .into_iter()
            .flatten()
            .collect()
    }

    fn list(kind: &str, shares: impl Iterator<Item = (String, u64)>) -> Vec<Self> {
        shares
            .take(MAX_LISTED)
            .map(|(name, percent)| Self { kind: kind.into(), name, percent })
            .collect()
    }
}

/// A pod's name, if a table has it, or else its address.
fn caller(address: IpAddr, tables: &[&Table]) -> String {
    if address.is_loopback() {
        return "this pod".into();
    }
    let mut peers = tables.iter().flat_map(|table| table.peers.values());
    let peer = peers.find(|it| it.address.parse().is_ok_and(|it: SocketAddr| it.ip() == address));
    peer.map_or_else(|| address.to_string(), |peer| peer.name.clone())
}

pub fn card(busiest: &[Busy]) -> Markup {
    html! {
        section.card {
            h2 { "Hottest in the last minutes" }
            @if busiest.is_empty() {
                p.quiet { "Nothing stands out." }
            } @else {
                table {
                    tr { th { "Kind" } th { "Name" } th.number { "Share of calls" } }
                    @for Busy { kind, name, percent } in busiest {
                        tr { td.quiet { (kind) } td { (name) } td.number { (percent) "%" } }
                    }
                }
            }
        }
    }
}
