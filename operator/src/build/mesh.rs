//! Keeping service meshes off the ports on which Pawl speaks its own TLS.

use serde_json::{Value, json};

use crate::names::STORE_PORT;

/// The annotations that list the ports which Istio and Linkerd leave alone.
const ANNOTATIONS: [&str; 4] = [
    "traffic.sidecar.istio.io/excludeInboundPorts",
    "traffic.sidecar.istio.io/excludeOutboundPorts",
    "config.linkerd.io/skip-inbound-ports",
    "config.linkerd.io/skip-outbound-ports",
];

/// Adds the store's port and `peer` to those that a pod's annotations list already.
pub fn exclude_from_meshes(annotations: &mut Value, peer: u16) {
    for key in ANNOTATIONS {
        let listed = annotations[key].as_str().unwrap_or_default().split(',').map(str::trim);
        let mut ports: Vec<_> = listed.filter(|port| !port.is_empty()).map(String::from).collect();
        for port in [STORE_PORT, peer].map(|port| port.to_string()) {
            if !ports.contains(&port) {
                ports.push(port);
            }
        }
        annotations[key] = json!(ports.join(","));
    }
}
