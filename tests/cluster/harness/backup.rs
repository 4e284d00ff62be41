//! Saving and restoring as a backup tool does. Volumes need the test bed, where they are folders.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

const FILE: &str = "replica.redb";

/// The cluster `ids`, or its ledger, as a backup has it.
pub struct SavedObject(Value);

impl SavedObject {
    pub fn cluster(namespace: &Namespace) -> Self {
        let path =
            format!("/apis/pawl.dev/v1alpha1/namespaces/{}/sequenceclusters", namespace.name);
        Self(eventually("the ceilings are in the annotation", || {
            Some(get(&format!("{path}/ids")))
                .filter(|it| it["metadata"]["annotations"]["pawl.dev/ceilings"].is_string())
        }))
    }

    pub fn ledger(namespace: &Namespace) -> Self {
        let name = format!("ledger.{}.ids.0", namespace.name);
        Self(get(&format!("/api/v1/namespaces/{SYSTEM}/configmaps/{name}")))
    }

    /// How many writes the ledger knows each replica to have made.
    pub fn marks(&self) -> Vec<u64> {
        let marks: Value = serde_json::from_str(self.0["data"]["marks"].as_str().unwrap()).unwrap();
        marks.as_object().unwrap().values().map(|mark| mark["writes"].as_u64().unwrap()).collect()
    }

    /// Creates it as Velero does: with a new uid, its labels and annotations, and no status.
    #[track_caller]
    pub fn restore(&self) {
        let mut object = self.0.clone();
        let kept = ["name", "namespace", "labels", "annotations"];
        object["metadata"].as_object_mut().unwrap().retain(|key, _| kept.contains(&key.as_str()));
        object.as_object_mut().unwrap().remove("status");
        attempt(&mut command("kubectl", "create --filename -"), &object.to_string()).unwrap();
    }
}

/// A snapshot of each replica's volume, with the PersistentVolume that it was taken from.
pub struct SavedVolumes(Vec<(Value, TempDir)>);

impl SavedVolumes {
    pub fn of(namespace: &Namespace) -> Self {
        let save = |pod: &Pod| {
            let claims = format!("/api/v1/namespaces/{}/persistentvolumeclaims", namespace.name);
            let claim = get(&format!("{claims}/data-{}", pod.name));
            let name = claim["spec"]["volumeName"].as_str().unwrap();
            let (volume, snapshot) =
                (get(&format!("/api/v1/persistentvolumes/{name}")), TempDir::new().unwrap());
            let _still = freeze(pod);
            fs::copy(folder(&volume).join(FILE), snapshot.path().join(FILE)).unwrap();
            (volume, snapshot)
        };
        Self(namespace.pods(STORES).iter().map(save).collect())
    }

    /// Puts the snapshots back on the same volumes. The replicas must have stopped.
    pub fn revert(&self) {
        for (volume, snapshot) in &self.0 {
            let bytes = fs::read(snapshot.path().join(FILE)).unwrap();
            fs::write(folder(volume).join(FILE), bytes).unwrap();
        }
    }

    /// Makes new volumes from the snapshots, and claims them under the old claims' names.
    #[track_caller]
    pub fn restore(&self, namespace: &Namespace) {
        for (old, snapshot) in &self.0 {
            let name = format!("{}-{}", old["metadata"]["name"].as_str().unwrap(), namespace.name);
            let (mut spec, path) = (old["spec"].clone(), folder(old).with_file_name(&name));
            fs::create_dir(&path).unwrap();
            fs::copy(snapshot.path().join(FILE), path.join(FILE)).unwrap();
            let claim = spec["claimRef"]["name"].take();
            spec["claimRef"] = json!({"namespace": namespace.name, "name": claim});
            spec["local"]["path"] = json!(path);
            let wanted = json!({
                "accessModes": spec["accessModes"],
                "resources": {"requests": spec["capacity"]},
                "volumeName": name,
            });
            for (kind, name, spec) in
                [("PersistentVolume", json!(name), spec), ("PersistentVolumeClaim", claim, wanted)]
            {
                let metadata = json!({"name": name});
                let object =
                    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec});
                namespace.apply(object).unwrap();
            }
        }
    }
}

fn folder(volume: &Value) -> &Path {
    Path::new(volume["spec"]["local"]["path"].as_str().unwrap())
}
