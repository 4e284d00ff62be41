//! Keeping service meshes off the ports on which Pawl speaks its own TLS.

use crate::names::STORE_PORT;

/// The annotations that list the ports which Istio and Linkerd leave alone.
const ANNOTATIONS: [&str; 4] = [
    "traffic.sidecar.istio.io/excludeInboundPorts",
    "traffic.sidecar.istio.io/excludeOutboundPorts",
    "config.linkerd.io/skip-inbound-ports",
    "config.linkerd.io/skip-outbound-ports",
];

/// Each mesh's annotations, with the store's port and `peer` added to those that are `listed`
/// under the same key already.
pub fn mesh_exclusions<'a>(
    peer: u16,
    listed: impl Fn(&str) -> Option<&'a str>,
) -> [(String, String); 4] {
    ANNOTATIONS.map(|key| {
        let listed = listed(key).unwrap_or_default().split(',').map(str::trim);
        let mut ports: Vec<_> = listed.filter(|port| !port.is_empty()).map(String::from).collect();
        for port in [STORE_PORT, peer].map(|port| port.to_string()) {
            if !ports.contains(&port) {
                ports.push(port);
            }
        }
        (key.into(), ports.join(","))
    })
}
