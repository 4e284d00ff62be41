//! The sidecar's requests and limits, where the spec gives none. They follow those of its pod.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::ResourceRequirements, apimachinery::pkg::api::resource::Quantity,
};

const MIB: u64 = 1 << 20;

/// What every role asks for, unless it is told otherwise.
pub(super) fn usual() -> ResourceRequirements {
    ResourceRequirements { requests: Some(amounts("20m", 32)), ..Default::default() }
}

/// What leaves a pod in its quality-of-service class, and passes the quotas that its own
/// containers pass: a limit on each resource that all of those limit.
pub(super) fn beside(own: &[ResourceRequirements], counter_memory: u64) -> ResourceRequirements {
    let lists = || own.iter().flat_map(|it| [&it.requests, &it.limits]).flatten();
    if lists().all(|list| !list.contains_key("cpu") && !list.contains_key("memory")) {
        return ResourceRequirements::default();
    }
    // The sidecar keeps within 64 MiB beyond its counters. The rest is for its sockets' buffers.
    let memory = 80 + counter_memory.div_ceil(MIB);
    let amount =
        |list: &Option<BTreeMap<String, Quantity>>, name: &str| list.as_ref()?.get(name).cloned();
    // The API server has filled in the requests, and made equal amounts equal as text.
    let is_fixed = |it: &ResourceRequirements, name| {
        amount(&it.limits, name).is_some_and(|limit| Some(limit) == amount(&it.requests, name))
    };
    if own.iter().all(|it| is_fixed(it, "cpu") && is_fixed(it, "memory")) {
        let fixed = Some(amounts("250m", memory));
        return ResourceRequirements { requests: fixed.clone(), limits: fixed, claims: None };
    }
    let mut limits = amounts("1", memory);
    limits.retain(|name, _| own.iter().all(|it| amount(&it.limits, name).is_some()));
    ResourceRequirements { limits: (!limits.is_empty()).then_some(limits), ..usual() }
}

fn amounts(cpu: &str, mebibytes: u64) -> BTreeMap<String, Quantity> {
    let amounts = [("cpu", cpu.into()), ("memory", format!("{mebibytes}Mi"))];
    amounts.map(|(name, amount)| (name.into(), Quantity(amount))).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sidecar_follows_its_pods_class_and_limits() {
        let fixed = "{requests: {cpu: '1', memory: 1Gi}, limits: {cpu: '1', memory: 1Gi}}";
        let capped = "{requests: {memory: 1Gi}, limits: {memory: 1Gi}}";
        let usual = "requests: {cpu: 20m, memory: 32Mi}";
        for (own, wanted) in [
            ("[{}, {limits: {nvidia.com/gpu: '1'}}]".into(), "{}".into()),
            (format!("[{fixed}, {{}}]"), format!("{{{usual}}}")),
            (format!("[{fixed}, {capped}]"), format!("{{{usual}, limits: {{memory: 144Mi}}}}")),
            (format!("[{fixed}]"), fixed.replace("'1'", "250m").replace("1Gi", "144Mi")),
        ] {
            let own: Vec<_> = serde_yaml::from_str(&own).unwrap();
            assert_eq!(beside(&own, 64 * MIB), serde_yaml::from_str(&wanted).unwrap(), "{own:?}");
        }
    }
}
