//! What several modules' tests start from.

use crate::{
    build::Installation,
    cluster::{Manifest, SequenceCluster},
};

/// The cluster shop/ids.
pub fn cluster(spec: &str) -> SequenceCluster {
    let mut cluster = SequenceCluster::new("ids", serde_yaml::from_str(spec).unwrap());
    cluster.metadata.namespace = Some("shop".into());
    cluster.metadata.uid = Some("the-uid".into());
    cluster.metadata.generation = Some(1);
    cluster
}

/// The same, with the fields that only a manifest has.
pub fn manifest(spec: &str) -> Manifest {
    Manifest { cluster: cluster(spec), additions: serde_yaml::from_str(spec).unwrap() }
}

pub fn installation() -> Installation {
    Installation {
        namespace: "pawl-system".into(),
        image: "example.com/pawl:1".into(),
        log_format: "json".into(),
        authority: "THE AUTHORITY".into(),
        kubernetes_id: "uid-of-kube-system".into(),
        every_address: [0; 4].into(),
    }
}
