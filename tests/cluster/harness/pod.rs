//! A pod as it was when listed, and what can be done to it.

use serde_json::Value;

use super::*;

#[derive(Clone)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub object: Value,
}

impl Pod {
    /// The pods that match, or none while the API server does not answer.
    pub fn list(namespace: &str, selector: &str) -> Vec<Self> {
        let list = get(&format!("/api/v1/namespaces/{namespace}/pods?labelSelector={selector}"));
        let pod = |object: &Value| Self {
            namespace: namespace.into(),
            name: object["metadata"]["name"].as_str().unwrap().into(),
            object: object.clone(),
        };
        list["items"].as_array().into_iter().flatten().map(pod).collect()
    }

    pub fn uid(&self) -> &str {
        self.object["metadata"]["uid"].as_str().unwrap()
    }

    pub fn node(&self) -> &str {
        self.object["spec"]["nodeName"].as_str().unwrap_or_default()
    }

    pub fn ip(&self) -> &str {
        self.object["status"]["podIP"].as_str().unwrap()
    }

    pub fn is_ready(&self) -> bool {
        let mut conditions = self.object["status"]["conditions"].as_array().into_iter().flatten();
        self.object["metadata"]["deletionTimestamp"].is_null()
            && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
    }

    /// The status of the container that runs Pawl's role.
    fn role(&self) -> &Value {
        let status = &self.object["status"];
        let sidecar = status["initContainerStatuses"].get(0);
        sidecar.unwrap_or(&status["containerStatuses"][0])
    }

    /// The image of the sidecar, store or operator.
    pub fn image(&self) -> &str {
        let spec = &self.object["spec"];
        spec["initContainers"].get(0).unwrap_or(&spec["containers"][0])["image"].as_str().unwrap()
    }

    pub fn restarts(&self) -> u64 {
        self.role()["restartCount"].as_u64().unwrap_or_default()
    }

    /// Signals the sidecar, store or operator in this pod. Needs the test bed.
    #[track_caller]
    pub fn signal(&self, signal: &str) {
        let container = self.role()["containerID"].as_str().unwrap();
        testbed(&format!("signal {} {container} {signal}", self.node()));
    }

    pub fn delete(&self) {
        run(&mut kubectl(&self.namespace, &format!("delete pod {} --wait=false", self.name)));
    }

    /// Runs `pawl` in the pod's first ordinary container.
    pub fn pawl(&self, words: &str) -> Outcome {
        attempt(&mut kubectl(&self.namespace, &format!("exec {} -- pawl {words}", self.name)), "")
    }

    /// The number that a call returns, once the cluster serves it.
    #[track_caller]
    pub fn number(&self, words: &str) -> u64 {
        let text = eventually(&format!("`pawl {words}` works"), || self.pawl(words).ok());
        text.split_whitespace().next().unwrap().parse().unwrap()
    }

    /// The log of the sidecar, store or operator.
    pub fn log(&self) -> String {
        let container = self.role()["name"].as_str().unwrap_or("pawl");
        get_text(&format!("{}/log?container={container}", self.path(""))).unwrap_or_default()
    }

    fn path(&self, port: &str) -> String {
        format!("/api/v1/namespaces/{}/pods/{}{port}", self.namespace, self.name)
    }

    /// The sum of the samples whose name and labels start with `prefix`.
    pub fn metric(&self, prefix: &str) -> f64 {
        let metrics = get_text(&format!("{}/proxy/metrics", self.path(":7414"))).unwrap();
        let samples = metrics.lines().filter(|line| line.starts_with(prefix));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }
}
