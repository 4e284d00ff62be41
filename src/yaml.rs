//! Writing YAML for Kubernetes, which reads YAML 1.1. There a bare tag such as `no` or `1_000` is
//! not a string, so every string is quoted, which a YAML 1.2 writer would not do.

use serde_json::json;
use serde_yaml::Value;

/// A value in block style, with no final newline.
pub fn block(value: &Value) -> String {
    let indented = |value| block(value).replace('\n', "\n  ");
    let lines: Vec<_> = match value {
        Value::String(text) => return quoted(text),
        Value::Sequence(items) => items.iter().map(|it| format!("- {}", indented(it))).collect(),
        Value::Mapping(fields) => (fields.iter())
            .map(|(name, field)| {
                let gap = if is_nested(field) { "\n  " } else { " " };
                format!("{}:{gap}{}", key(name), indented(field))
            })
            .collect(),
        _ => Vec::new(),
    };
    if lines.is_empty() { json!(value).to_string() } else { lines.join("\n") }
}

fn is_nested(value: &Value) -> bool {
    value.as_sequence().is_some_and(|items| !items.is_empty())
        || value.as_mapping().is_some_and(|fields| !fields.is_empty())
}

/// Field names stay bare. Labels and annotations can have any name.
fn key(name: &Value) -> String {
    const NOT_STRINGS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_word = |text: &&str| {
        !text.is_empty()
            && text.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !NOT_STRINGS.iter().any(|word| word.eq_ignore_ascii_case(text))
    };
    name.as_str().filter(is_word).map_or_else(|| block(name), String::from)
}

/// A JSON string, without the characters that YAML forbids or takes for line breaks.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    json!(text).to_string().chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_string_is_quoted_and_reads_back() {
        let text = r#"{tags: [{tag: "no", start: 5}, {tag: "a\n\u2028"}], labels: {"on": "1_000"}, none: [], a: {}}"#;
        let value: Value = serde_yaml::from_str(text).unwrap();
        let written = block(&value);
        assert!(written.starts_with("tags:\n  - tag: \"no\"\n    start: 5\n"), "{written}");
        assert!(written.contains(r#""on": "1_000""#), "{written}");
        assert_eq!(serde_yaml::from_str::<Value>(&written).unwrap(), value);
    }
}
