//! `cargo xtask chart`.

use std::{fs, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::shell::{read, root};

const EVERY_OPTION: &str = "--set podMonitor.enabled=true,alerts.enabled=true,dashboard.enabled=true \
                            --kube-version 1.30.0";

/// Check the chart, its alerts and dashboard, and the Argo CD health check.
///
/// This needs helm, promtool and lua5.1.
#[derive(clap::Args)]
pub struct Args;

impl Args {
    pub fn run(self) -> Result<()> {
        output_of(&format!("helm lint --strict charts/pawl {EVERY_OPTION}"))?;
        let render = || output_of(&format!("helm template pawl charts/pawl {EVERY_OPTION}"));
        ensure!(render()? == render()?, "the chart renders differently each time");
        check_values()?;
        output_of("promtool test rules tests/chart/alerts.yaml")?;
        check_dashboard()?;
        output_of("lua5.1 tests/chart/health.lua")?;
        println!("the chart is in order");
        Ok(())
    }
}

fn check_values() -> Result<()> {
    let values = "--values tests/chart/values.yaml";
    let rendered = output_of(&format!("helm template pawl charts/pawl {EVERY_OPTION} {values}"))?;
    let wanted = [
        r#"image: "pawl:20260131""#,
        "skip-outbound-ports: 2379,7413",
        "hostNetwork: true",
        "containerPort: 10250",
        r#"value: "0.0.0.0:10250""#,
    ];
    for wanted in wanted {
        ensure!(rendered.contains(wanted), "with {values}, the chart lacks {wanted}");
    }
    let on_openshift = "--api-versions security.openshift.io/v1";
    let rendered =
        output_of(&format!("helm template pawl charts/pawl {EVERY_OPTION} {on_openshift}"))?;
    ensure!(
        !rendered.contains("seccompProfile"),
        "on OpenShift, the chart chooses a seccomp profile"
    );
    Ok(())
}

/// Has Prometheus parse each of the dashboard's queries, as a recording rule.
fn check_dashboard() -> Result<()> {
    let text = fs::read(root().join("charts/pawl/files/dashboard.json"))?;
    let dashboard: Value = serde_json::from_slice(&text)?;
    let panels = dashboard["panels"].as_array().context("the dashboard has no panels")?;
    let targets = panels.iter().filter_map(|panel| panel["targets"].as_array()).flatten();
    let rule = |(index, target): (usize, &Value)| {
        let query = target["expr"].as_str().unwrap_or_default().replace("$__rate_interval", "1m");
        json!({"record": format!("query_{index}"), "expr": query})
    };
    let rules: Vec<_> = targets.enumerate().map(rule).collect();
    let file = tempfile::NamedTempFile::new()?;
    serde_json::to_writer(&file, &json!({"groups": [{"name": "dashboard", "rules": rules}]}))?;
    read(Command::new("promtool").args(["check", "rules"]).arg(file.path())).map(drop)
}

fn output_of(line: &str) -> Result<String> {
    let mut words = line.split_whitespace();
    read(Command::new(words.next().unwrap_or_default()).args(words).current_dir(root()))
}
