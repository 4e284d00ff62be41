//! Whether a CustomResourceDefinition only grew.

use serde_json::Value;

use super::schema::{changed, items, narrowed};

/// What the definition `new` has taken back of `old`.
pub fn breaks(old: &Value, new: &Value) -> Vec<String> {
    let (old, new) = (&old["spec"], &new["spec"]);
    let mut found = Vec::new();
    for field in ["group", "names", "scope"] {
        found.extend(changed(field, &old[field], &new[field]));
    }
    for old in items(&old["versions"]) {
        let name = old["name"].as_str().unwrap_or_default();
        let serves_it = |new: &&Value| new["name"] == name && new["served"] == true;
        let Some(new) = items(&new["versions"]).iter().find(serves_it) else {
            found.push(format!("{name} is no longer served"));
            continue;
        };
        let subresources = format!("{name}'s subresources");
        found.extend(changed(&subresources, &old["subresources"], &new["subresources"]));
        let [old, new] = [old, new].map(|version| &version["schema"]["openAPIV3Schema"]);
        found.extend(narrowed(name, old, new));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "spec: {group: pawl.dev, names: {kind: Ids}, scope: Namespaced, versions: [{
        name: v1, served: true, subresources: {status: {}},
        schema: {openAPIV3Schema: {properties: {step: {type: integer}}}}}]}";

    fn breaks_after(from: &str, to: &str) -> Vec<String> {
        let [old, new] = [OLD, &OLD.replace(from, to)].map(|it| serde_yaml::from_str(it).unwrap());
        breaks(&old, &new)
    }

    #[test]
    fn a_version_may_be_added() {
        assert_eq!(breaks_after("versions: [", "versions: [{name: v2, served: true}, "), [""; 0]);
    }

    #[test]
    fn a_lost_name_version_subresource_or_field_is_reported() {
        assert_eq!(breaks_after("Ids", "Keys"), [r#"names.kind was "Ids", and is "Keys""#]);
        assert_eq!(breaks_after("true", "false"), ["v1 is no longer served"]);
        assert_eq!(
            breaks_after("status", "scale"),
            ["v1's subresources.status was {}, and is null"]
        );
        assert_eq!(breaks_after("step", "stride"), ["v1.step is gone"]);
    }
}
