//! Reading the folder in which an etcd's Secret is mounted.

use std::{fs, path::Path};

use crate::StoreError;

pub fn read(folder: &Path, name: &str) -> Result<String, StoreError> {
    let path = folder.join(name);
    let bytes = fs::read(&path).map_err(|error| {
        StoreError::context(format_args!("cannot read {}", path.display()), error)
    })?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Two files that may be left out, but only together.
pub fn read_pair(folder: &Path, names: [&str; 2]) -> Result<Option<[String; 2]>, StoreError> {
    if folder.is_dir() && !names.iter().any(|name| folder.join(name).exists()) {
        return Ok(None);
    }
    Ok(Some([read(folder, names[0])?, read(folder, names[1])?]))
}

#[cfg(test)]
mod tests {
    use std::{error::Error, io};

    use super::*;

    #[test]
    fn a_missing_file_is_named_and_its_error_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let error = read(folder.path(), "ca.crt").unwrap_err();
        let source: &io::Error = error.source().unwrap().downcast_ref().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::NotFound);
        assert!(error.to_string().ends_with(&format!("ca.crt: {source}")), "{error}");
    }
}
