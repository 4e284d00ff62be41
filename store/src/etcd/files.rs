//! Reading the folder in which an etcd's Secret is mounted.

use std::{fs, path::Path};

use crate::StoreError;

pub fn read(folder: &Path, name: &str) -> Result<String, StoreError> {
    let path = folder.join(name);
    let bytes = fs::read(&path)
        .map_err(|error| StoreError::new(format!("cannot read {}: {error}", path.display())))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Two files that may be left out, but only together.
pub fn read_pair(folder: &Path, names: [&str; 2]) -> Result<Option<[String; 2]>, StoreError> {
    if folder.is_dir() && !names.iter().any(|name| folder.join(name).exists()) {
        return Ok(None);
    }
    Ok(Some([read(folder, names[0])?, read(folder, names[1])?]))
}
