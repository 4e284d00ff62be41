//! The files that commands are given, of which `-` is standard input.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use pawl_operator::cluster::Manifest;

/// Twice the most that the API server stores of one object.
const MAX_CLUSTER_BYTES: u64 = 4 << 20;

/// Opens a file of any size.
pub fn open(path: &Path) -> io::Result<Box<dyn BufRead>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin().lock()));
    }
    Ok(Box::new(BufReader::new(File::open(path)?)))
}

/// Reads a whole file, of `most` bytes at most.
pub fn bytes(path: &Path, most: u64) -> Result<Vec<u8>> {
    let read = || {
        let mut bytes = Vec::new();
        let length = open(path)?.take(most + 1).read_to_end(&mut bytes)?;
        ensure!(length as u64 <= most, "it is over {} MiB", most >> 20);
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a SequenceCluster, in UTF-8 or as its byte order mark says.
pub fn manifest(path: &Path) -> Result<Manifest> {
    let bytes = bytes(path, MAX_CLUSTER_BYTES)?;
    let (text, encoding, garbled) = encoding_rs::UTF_8.decode(&bytes);
    // A garbled name is another tag's, and the real one would not be lifted.
    ensure!(!garbled, "{} is not {}", path.display(), encoding.name());
    text.parse().with_context(|| format!("cannot use {}", path.display()))
}
