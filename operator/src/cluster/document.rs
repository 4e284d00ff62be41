//! Reading a `SequenceCluster` from a file, as strictly as the API server would.

use std::panic::{RefUnwindSafe, UnwindSafe};

use kube::Resource;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Manifest, SequenceCluster, SequenceClusterSpec, SequenceClusterStatus, manifest::Additions,
    schema,
};

/// Why a text is not a `SequenceCluster`.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct BadDocument {
    message: String,
    source: Option<serde_yaml::Error>,
}

// Released as such, which the parser's error would undo. Nothing in it is ever changed.
impl UnwindSafe for BadDocument {}
impl RefUnwindSafe for BadDocument {}

fn bad(message: String) -> BadDocument {
    BadDocument { message, source: None }
}

fn malformed(source: serde_yaml::Error) -> BadDocument {
    BadDocument { message: source.to_string(), source: Some(source) }
}

#[derive(Deserialize)]
struct Document<Spec> {
    #[serde(default)]
    metadata: kube::api::ObjectMeta,
    spec: Option<Spec>,
    status: Option<SequenceClusterStatus>,
}

/// Parses one `SequenceCluster` from YAML or JSON. A field that it doesn't have is an error.
///
/// The fields that only a [`Manifest`] holds are checked, and left out.
pub fn parse(text: &str) -> Result<SequenceCluster, BadDocument> {
    text.parse().map(Manifest::into_cluster)
}

impl std::str::FromStr for Manifest {
    type Err = BadDocument;

    fn from_str(text: &str) -> Result<Self, BadDocument> {
        read(text)
    }
}

fn read(text: &str) -> Result<Manifest, BadDocument> {
    let text = text.trim_start_matches('\u{feff}');
    let value: Value = serde_yaml::from_str(text).map_err(malformed)?;
    let (version, kind) = (SequenceCluster::api_version(&()), SequenceCluster::kind(&()));
    if value["apiVersion"] != *version || value["kind"] != *kind {
        return Err(bad(format!("expected apiVersion: {version} and kind: {kind}")));
    }
    let schema = schema::of_resource();
    for (name, part) in value.as_object().into_iter().flatten() {
        match name.as_str() {
            "apiVersion" | "kind" | "metadata" | "status" => {}
            "spec" => only_known(part, &schema["properties"]["spec"], "spec")?,
            _ => return Err(bad(format!("unknown field {name}; settings go under spec"))),
        }
    }
    let Document::<SequenceClusterSpec> { metadata, spec, status } =
        serde_yaml::from_str(text).map_err(malformed)?;
    let additions = serde_yaml::from_str::<Document<Additions>>(text).map_err(malformed)?.spec;
    let cluster = SequenceCluster { metadata, spec: spec.unwrap_or_default(), status };
    Ok(Manifest { cluster, additions: additions.unwrap_or_default() })
}

// The types themselves allow unknown fields, so that an operator can read a newer definition's
// defaults during an upgrade.
fn only_known(value: &Value, schema: &Value, path: &str) -> Result<(), BadDocument> {
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => (items.iter().enumerate())
            .try_for_each(|(i, item)| only_known(item, &schema["items"], &format!("{path}[{i}]"))),
        (Value::Object(fields), Some(known)) => fields.iter().try_for_each(|(name, field)| {
            let Some(schema) = known.get(name) else {
                let names = known.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                return Err(bad(format!("unknown field {path}.{name}; expected {names}")));
            };
            only_known(field, schema, &format!("{path}.{name}"))
        }),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "apiVersion: pawl.dev/v1alpha1\nkind: SequenceCluster\n";

    #[test]
    fn a_file_from_windows_is_read() {
        let text = format!("\u{feff}{HEAD}spec:\n  step: 7\n").replace('\n', "\r\n");
        assert_eq!(parse(&text).unwrap().spec.step, 7);
    }

    #[test]
    fn a_missing_or_empty_spec_means_the_defaults() {
        for rest in ["", "spec:", "spec: {}"] {
            assert_eq!(parse(&format!("{HEAD}{rest}")).unwrap().spec, Default::default());
        }
    }

    #[test]
    fn the_parsers_error_is_kept_as_the_source() {
        let error = parse("[").unwrap_err();
        assert!(std::error::Error::source(&error).unwrap().is::<serde_yaml::Error>());
    }

    #[test]
    fn a_mistake_is_named() {
        for (rest, expected) in [
            ("spec: {segments: [{tag: a, blocksize: 5}]}", "field spec.segments[0].blocksize;"),
            ("spec: {store: {replica: 5}}", "unknown field spec.store.replica;"),
            ("spec: {continues: {nome: old}}", "unknown field spec.continues.nome;"),
            ("spec: {clockFloor: fast}", "spec.clockFloor: invalid type"),
            ("floor: 5", "settings go under spec"),
            ("spec: {floor: -1}", "spec.floor: invalid type"),
            ("spec: {}\n---\nkind: Pod", "more than one document"),
        ] {
            let message = parse(&format!("{HEAD}{rest}")).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
        for other in ["", "kind: Pod", "[1]"] {
            assert!(parse(other).unwrap_err().to_string().contains("kind: SequenceCluster"));
        }
    }
}
