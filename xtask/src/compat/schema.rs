//! Whether a JSON schema still accepts all that it did, with the same defaults.
//!
//! What cannot be decided, such as whether one pattern takes in another, is reported.

use std::{collections::BTreeSet, slice};

use serde_json::Value;

/// How the schema `new`, of the value at `path`, may refuse or alter what `old` accepted.
pub fn narrowed(path: &str, old: &Value, new: &Value) -> Vec<String> {
    if *old == false {
        return Vec::new();
    }
    if *new == false {
        return vec![format!("{path} is no longer allowed")];
    }
    let keywords = [old, new].into_iter().flat_map(members).map(|(keyword, _)| keyword.as_str());
    let mut found = Vec::new();
    for keyword in BTreeSet::from_iter(keywords) {
        let (was, is) = (&old[keyword], &new[keyword]);
        match keyword {
            "properties" => {
                for (name, was) in members(was) {
                    match is.get(name) {
                        Some(is) => found.extend(narrowed(&format!("{path}.{name}"), was, is)),
                        None => found.push(format!("{path}.{name} is gone")),
                    }
                }
            }
            "items" | "additionalProperties" => {
                found.extend(narrowed(&format!("{path}.*"), was, is))
            }
            "default" => found.extend(changed(&format!("the default of {path}"), was, is)),
            "required" => {
                let added = items(is).iter().filter(|name| !items(was).contains(name));
                found.extend(added.map(|name| format!("{path} now requires {name}")));
            }
            "x-kubernetes-validations" => {
                let rules = items(is).iter().map(|it| &it["rule"]);
                let added = rules.filter(|&rule| items(was).iter().all(|it| it["rule"] != *rule));
                found.extend(added.map(|rule| format!("{path} has a new rule, {rule}")));
            }
            _ if accepts_as_much(keyword, was, is) => {}
            _ => found.push(format!("the {keyword} of {path} was {was}, and is {is}")),
        }
    }
    found
}

/// Whether a keyword that holds no schema is as generous as it was. An absent one is null.
fn accepts_as_much(keyword: &str, was: &Value, is: &Value) -> bool {
    let numbers = was.as_f64().zip(is.as_f64());
    match keyword {
        "$schema" | "description" | "title" => true,
        // These allow something, and all the others forbid something.
        "nullable" | "x-kubernetes-int-or-string" | "x-kubernetes-preserve-unknown-fields" => {
            *was != true || *is == true
        }
        _ if is.is_null() || is == was => true,
        "type" | "enum" => !was.is_null() && items(was).iter().all(|it| items(is).contains(it)),
        _ if keyword.starts_with("min") => numbers.is_some_and(|(was, is)| is < was),
        _ if keyword.starts_with("max") => numbers.is_some_and(|(was, is)| is > was),
        _ => false,
    }
}

/// Where the value `new` differs from `old`, other than by members that an object has gained.
pub fn changed(path: &str, old: &Value, new: &Value) -> Vec<String> {
    if old.is_object() && new.is_object() {
        let inner = |(name, old)| changed(&format!("{path}.{name}"), old, &new[name]);
        members(old).flat_map(inner).collect()
    } else if old == new {
        Vec::new()
    } else {
        vec![format!("{path} was {old}, and is {new}")]
    }
}

/// A list's items. Null is a list of none, and any other value a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => slice::from_ref(one),
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(old: &str, new: &str) -> Vec<String> {
        let [old, new] = [old, new].map(|text| serde_yaml::from_str(text).unwrap());
        narrowed("spec", &old, &new)
    }

    /// Each pair is a schema, and one that accepts less.
    const NARROWINGS: [(&str, &str); 13] = [
        ("{properties: {a: {}, b: {}}}", "{properties: {a: {}}}"),
        ("{properties: {a: {maximum: 5}}}", "{properties: {a: {maximum: 4}}}"),
        ("{items: {minLength: 1}}", "{items: {minLength: 2}}"),
        ("{}", "{maxItems: 9}"),
        ("{type: [string, integer]}", "{type: string}"),
        ("{enum: [text, json]}", "{enum: [text]}"),
        ("{}", "{enum: [text]}"),
        ("{}", "{pattern: a+}"),
        ("{required: [a]}", "{required: [a, b]}"),
        ("{}", "{additionalProperties: false}"),
        ("{}", "{additionalProperties: {type: string}}"),
        ("{x-kubernetes-preserve-unknown-fields: true}", "{}"),
        ("{}", "{x-kubernetes-validations: [{rule: self > 0}]}"),
    ];

    #[test]
    fn a_schema_may_widen_but_not_narrow() {
        for (wide, narrow) in NARROWINGS {
            assert_eq!(compare(wide, narrow).len(), 1, "from {wide} to {narrow}");
            assert_eq!(compare(narrow, wide), [""; 0], "from {narrow} to {wide}");
        }
    }

    #[test]
    fn words_for_people_may_change() {
        let old = "{description: a, x-kubernetes-validations: [{rule: self > 0, message: a}]}";
        assert_eq!(compare(old, &old.replace(": a", ": b")), [""; 0]);
    }

    #[test]
    fn a_default_may_only_gain_members() {
        let old = "{default: {store: {replicas: 3}}}";
        assert_eq!(compare(old, "{default: {store: {replicas: 3, size: 1}}}"), [""; 0]);
        assert_eq!(
            compare(old, "{default: {store: {replicas: 5}}}"),
            ["the default of spec.store.replicas was 3, and is 5"]
        );
    }
}
