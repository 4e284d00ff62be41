//! A ledger's stored form. Its name is part of that: a ledger under another name is a lost one.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::{ByteString, api::core::v1::ConfigMap};
use kube::api::ObjectMeta;
use pawl_api::link::ClusterName;
use pawl_protocol::{SetId, Table};

use crate::{
    Error,
    cluster::SequenceCluster,
    names::{self, COMPONENT, INSTANCE, MANAGED_BY, NAMESPACE, OPERATOR, SET, THROWAWAY},
};

/// The labels that every ledger has.
pub const SELECTOR: &str =
    "app.kubernetes.io/managed-by=pawl-operator,app.kubernetes.io/component=ledger";

const FORMAT: &str = "1";

pub fn metadata(cluster: &SequenceCluster, set: SetId) -> ObjectMeta {
    let ClusterName { namespace, name } = names::of(cluster);
    // Neither name can hold a dot, so no two clusters share a ledger.
    let mut full_name = format!("ledger.{namespace}.{name}.{set}");
    let mut labels = BTreeMap::from([
        (MANAGED_BY.into(), OPERATOR.into()),
        (COMPONENT.into(), "ledger".into()),
        (NAMESPACE.into(), namespace),
        (INSTANCE.into(), name),
        (SET.into(), set.to_string()),
    ]);
    if let Some(uid) = cluster.throwaway_uid() {
        full_name = format!("{full_name}.{uid}");
        labels.insert(THROWAWAY.into(), uid.into());
    }
    ObjectMeta { name: Some(full_name), labels: Some(labels), ..ObjectMeta::default() }
}

pub fn cluster_of(ledger: &ConfigMap) -> Option<ClusterName> {
    let label = |key| names::label(&ledger.metadata, key).map(String::from);
    Some(ClusterName { namespace: label(NAMESPACE)?, name: label(INSTANCE)? })
}

pub fn encode(metadata: ObjectMeta, table: &Table) -> ConfigMap {
    ConfigMap {
        metadata,
        data: Some([("format".into(), FORMAT.into())].into()),
        binary_data: Some([("table".into(), ByteString(table.bytes().into()))].into()),
        immutable: None,
    }
}

/// A ledger that cannot be read is never taken for a missing one, which could start a cluster over.
pub fn decode(ledger: &ConfigMap) -> Result<Arc<Table>, Error> {
    let format = ledger.data.as_ref().and_then(|data| data.get("format"));
    let bytes = ledger.binary_data.as_ref().and_then(|data| data.get("table"));
    let problem = match (format, bytes) {
        (Some(format), _) if format != FORMAT => {
            return Err(Error::Refused(format!(
                "it has format {format:?}, and this release reads only {FORMAT}; upgrade the operator"
            )));
        }
        (Some(_), Some(bytes)) => match Table::decode(bytes.0.clone().into()) {
            Ok(table) => return Ok(table),
            Err(error) => error.to_string(),
        },
        _ => "it holds no table".into(),
    };
    Err(Error::Refused(format!("{problem}; see \"The ledger\" in docs/recovery.md")))
}

#[cfg(test)]
mod tests {
    use pawl_protocol::{Limit, Settings, table::Contents};

    use super::*;
    use crate::testing::cluster;

    fn ledger(spec: &str) -> ConfigMap {
        encode(metadata(&cluster(spec), SetId(0)), &Contents::new(Settings::default()).seal())
    }

    /// The fixture came from a running cluster. It must never be made again.
    #[test]
    fn a_ledger_of_the_first_format_is_found_and_opened() {
        let text = include_str!("../../fixtures/ledger-format-1.yaml");
        let saved: ConfigMap = serde_yaml::from_str(text).unwrap();
        assert_eq!(saved.metadata.name, ledger("{}").metadata.name);
        assert_eq!(saved.metadata.labels, ledger("{}").metadata.labels);
        let table = decode(&saved).unwrap();
        assert_eq!(table.ceilings.sequences, Limit(100_000_000_000));
        assert_eq!(table.ceilings.tag("order"), Limit(100_000_000_001));
        assert_eq!(table.shares().into_values().collect::<Vec<_>>(), [2048, 2048]);
    }

    #[test]
    fn only_a_throwaways_ledger_is_keyed_by_its_uid() {
        let throwaway = ledger("store: {storage: {retain: false}}");
        assert_eq!(throwaway.metadata.name.as_deref(), Some("ledger.shop.ids.0.the-uid"));
        assert_eq!(cluster_of(&throwaway), Some(names::of(&cluster("{}"))));
        let on_etcd = ledger("store: {storage: {retain: false}, etcd: {endpoints: [a]}}");
        assert_eq!(on_etcd.metadata, ledger("{}").metadata);
    }

    #[test]
    fn a_newer_or_damaged_ledger_is_an_error() {
        let refusal = |change: fn(&mut ConfigMap)| {
            let mut ledger = ledger("{}");
            decode(&ledger).unwrap();
            change(&mut ledger);
            decode(&ledger).unwrap_err().to_string()
        };
        let newer = refusal(|it| it.data = Some([("format".into(), "2".into())].into()));
        assert!(newer.contains("upgrade the operator"), "{newer}");
        assert!(refusal(|it| it.binary_data = None).contains("holds no table"));
        let cut =
            refusal(|it| it.binary_data.iter_mut().flatten().for_each(|it| it.1.0.truncate(20)));
        assert!(cut.contains("damaged"), "{cut}");
    }
}
