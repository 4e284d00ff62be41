//! A `pawl dev` process.

use std::{fs, ops::Deref, path::Path};

use pawl_harness::Process;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use super::{PAWL, Ports, TOKEN};

pub struct Server {
    pub process: Process,
    ports: Ports,
    command: Command,
    pub folder: TempDir,
}

impl Server {
    /// Starts one with this `spec`, in YAML.
    pub async fn start(spec: &str) -> Self {
        Self::with(spec, &[]).await
    }

    /// The same, but it asks for [`TOKEN`].
    pub async fn guarded(spec: &str) -> Self {
        Self::with(spec, &["--token", TOKEN]).await
    }

    /// The same, with these further flags.
    pub async fn with(spec: &str, flags: &[&str]) -> Self {
        let mut spec: Value = serde_yaml::from_str(spec).unwrap();
        // It starts sooner with few sections, and a busy machine must not fail a call.
        spec["sections"] = 16.into();
        for series in spec.get_mut("series").and_then(Value::as_array_mut).into_iter().flatten() {
            series["maxKeys"] = series["maxKeys"].as_u64().unwrap_or(1000).into();
        }
        spec["sidecar"]["deadline"] = "40s".into();
        let config =
            json!({"apiVersion": "pawl.dev/v1alpha1", "kind": "SequenceCluster", "spec": spec});
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("config"), config.to_string()).unwrap();
        let mut command = Process::command(Path::new(PAWL), "dev");
        command.current_dir(&folder).arg("--config=config").args(flags);
        let process = Process::start(&mut command).await.unwrap();
        Self { ports: Ports::of(&process), process, command, folder }
    }

    /// Starts another on the same data, once this one has ended.
    pub async fn start_again(&mut self) {
        self.process = Process::start(&mut self.command).await.unwrap();
        self.ports = Ports::of(&self.process);
    }

    /// The address of a Unix socket in its working folder.
    pub fn unix(&self, name: &str) -> String {
        format!("unix:{}", self.folder.path().join(name).display())
    }

    /// The most that has ever been resident.
    pub fn peak_bytes(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        peak.parse::<usize>().unwrap() << 10
    }

    pub fn resident_bytes(&self) -> usize {
        let pages = fs::read_to_string(format!("/proc/{}/statm", self.process.id())).unwrap();
        pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * rustix::param::page_size()
    }
}

impl Deref for Server {
    type Target = Ports;

    fn deref(&self) -> &Ports {
        &self.ports
    }
}
