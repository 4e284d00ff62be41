//! A note of how far the replica has written, in a folder that ends with its pod.
//!
//! No backup holds that folder. So a replica that restarts in the same pod can tell by itself
//! whether its volume is current, and needs no operator to admit it.

use std::{
    fs, io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use pawl_protocol::{Generation, evidence::Position};

use super::DiskError;

pub struct PositionFile {
    path: PathBuf,
    file: fs::File,
}

impl PositionFile {
    /// Opens the file, and returns what an earlier run in this pod noted, if one served.
    pub fn open(folder: &Path) -> Result<(Self, Option<Position>), DiskError> {
        let path = folder.join("position");
        let open = || {
            fs::create_dir_all(folder)?;
            let file = fs::File::options().write(true).create(true).truncate(false).open(&path)?;
            io::Result::Ok((file, fs::read(&path)?))
        };
        let (file, bytes) = open().map_err(|error| DiskError::Write(path.clone(), error.into()))?;
        let noted = match bytes.as_chunks() {
            ([generation, writes], []) => Some(Position::new(
                Generation(u64::from_le_bytes(*generation)),
                u64::from_le_bytes(*writes),
            )),
            _ => None,
        };
        Ok((Self { path, file }, noted))
    }

    /// There is no sync: a machine that loses this write loses the pod's folder too.
    pub fn note(&self, position: Position) -> Result<(), DiskError> {
        let bytes = [position.generation.0.to_le_bytes(), position.writes.to_le_bytes()];
        let written = self.file.write_all_at(bytes.as_flattened(), 0);
        written.map_err(|error| DiskError::Write(self.path.clone(), error.into()))
    }
}
