//! Whether the .proto files only grew.
//!
//! Names count as well as numbers, because generated code and JSON use them.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use protox::{Compiler, prost_reflect::FieldDescriptor};

/// What the files under `old` declare, and those under `new` do not.
pub fn breaks(old: &Path, new: &Path) -> Result<Vec<String>> {
    let (old, new) = (declarations(old)?, declarations(new)?);
    Ok(old.difference(&new).map(|lost| format!("gone or changed: {lost}")).collect())
}

/// A line for each declaration, with all of it that a caller can depend on.
fn declarations(folder: &Path) -> Result<BTreeSet<String>> {
    let mut compiler = Compiler::new([folder])?;
    let files = files_under(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let pool = compiler.open_files(files)?.descriptor_pool();

    let mut lines = BTreeSet::new();
    for message in pool.all_messages() {
        lines.insert(format!(
            "message {} in {}",
            message.full_name(),
            message.parent_file().name()
        ));
        lines.extend(message.fields().map(|field| describe(&field)));
    }
    for enumeration in pool.all_enums() {
        for value in enumeration.values() {
            let (of, name) = (enumeration.full_name(), value.name());
            lines.insert(format!("enum value {of}.{name} = {}", value.number()));
        }
    }
    for service in pool.services() {
        for method in service.methods() {
            let stream = |is_stream| if is_stream { "stream " } else { "" };
            lines.insert(format!(
                "rpc {}({}{}) returns ({}{})",
                method.full_name(),
                stream(method.is_client_streaming()),
                method.input().full_name(),
                stream(method.is_server_streaming()),
                method.output().full_name(),
            ));
        }
    }
    Ok(lines)
}

fn describe(field: &FieldDescriptor) -> String {
    let label = match field.containing_oneof() {
        Some(oneof) if oneof.is_synthetic() => "optional ".into(),
        Some(oneof) => format!("oneof {} ", oneof.name()),
        None if field.is_list() => "repeated ".into(),
        None => String::new(),
    };
    let (kind, name, number) = (field.kind(), field.full_name(), field.number());
    format!("field {label}{kind:?} {name} = {number}, in JSON {}", field.json_name())
}

fn files_under(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_under(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "proto") {
            files.push(path);
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "syntax = 'proto3'; package p;
        message Ask { string key = 1; optional uint32 count = 2; repeated uint64 uids = 3; }
        message Told { map<uint32, bytes> tables = 1; Ask asked = 2; }
        enum Code { OK = 0; LATE = 1; }
        service Ids { rpc Next(Ask) returns (Told); }";

    fn breaks_after(from: &str, to: &str) -> Vec<String> {
        assert!(OLD.contains(from), "{from}");
        let [old, new] = [OLD, &OLD.replace(from, to)].map(|text| {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("p.proto"), text).unwrap();
            folder
        });
        breaks(old.path(), new.path()).unwrap()
    }

    #[test]
    fn fields_values_messages_and_calls_may_be_added() {
        for (from, to) in [
            ("uids = 3;", "uids = 3; bool more = 4;"),
            ("LATE = 1;", "LATE = 1; LOST = 2;"),
            ("enum", "message New {} enum"),
            ("(Told);", "(Told); rpc Current(Ask) returns (Told);"),
        ] {
            assert_eq!(breaks_after(from, to), [""; 0], "{to}");
        }
    }

    #[test]
    fn a_change_to_a_name_number_or_type_is_reported() {
        for (from, to, reported) in [
            ("string key = 1;", "", "p.Ask.key"),
            ("key = 1", "name = 1", "p.Ask.key"),
            ("key = 1", "key = 9", "p.Ask.key"),
            ("string key", "bytes key", "p.Ask.key"),
            ("string key = 1;", "oneof by { string key = 1; }", "p.Ask.key"),
            ("optional ", "", "p.Ask.count"),
            ("repeated ", "", "p.Ask.uids"),
            ("bytes>", "string>", "p.Told.TablesEntry.value"),
            ("Ask asked", "Told asked", "p.Told.asked"),
            ("LATE = 1", "LATE = 2", "p.Code.LATE"),
            ("rpc Next", "rpc Take", "p.Ids.Next"),
            ("(Told)", "(stream Told)", "p.Ids.Next"),
        ] {
            let found = breaks_after(from, to);
            assert!(matches!(&found[..], [one] if one.contains(reported)), "{to}: {found:?}");
        }
    }
}
