//! The template of the pods that a cluster owns.

use serde_json::{Value, json};

use super::{
    Builder,
    container::{Container, USER},
    exclude_from_meshes, merged,
};
use crate::cluster::PodSettings;

impl Builder<'_> {
    /// A pod with `labels`, spread apart from the others that `selector` matches.
    pub(super) fn pod(
        &self,
        settings: &PodSettings,
        labels: Value,
        selector: &Value,
        mut container: Container,
    ) -> Value {
        container.tune(&settings.image, &settings.resources);
        let mut annotations = json!(settings.annotations);
        exclude_from_meshes(&mut annotations, container.peer_port);
        // Pawl's own labels decide which certificate a pod gets.
        let mut more_labels = settings.labels.clone();
        more_labels.retain(|key, _| !key.starts_with("pawl.dev/"));
        let spread = |key: &str, otherwise: &str| {
            json!({
                "topologyKey": key,
                "maxSkew": 1,
                "whenUnsatisfiable": otherwise,
                "nodeTaintsPolicy": "Honor",
                "labelSelector": {"matchLabels": selector},
            })
        };
        json!({
            "metadata": {
                "labels": merged(json!(more_labels), labels),
                "annotations": annotations,
            },
            "spec": {
                "containers": [container.spec],
                "volumes": container.volumes,
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "securityContext": {"fsGroup": USER, "fsGroupChangePolicy": "OnRootMismatch"},
                "topologySpreadConstraints": [
                    // With fewer nodes than pods this still schedules them, evenly.
                    spread("kubernetes.io/hostname", "DoNotSchedule"),
                    spread("topology.kubernetes.io/zone", "ScheduleAnyway"),
                ],
                "imagePullSecrets": settings.image_pull_secrets,
                "nodeSelector": settings.node_selector,
                "tolerations": settings.tolerations,
                "affinity": settings.affinity,
                "priorityClassName": settings.priority_class_name,
            },
        })
    }
}

/// A budget's spec.
pub(super) fn budget(selector: &Value, spare: u8) -> Value {
    json!({
        "selector": {"matchLabels": selector},
        "maxUnavailable": spare,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
    })
}
