//! A replica's folder.
//!
//! `replica.redb` has two tables. `meta` holds the format, the owner and, unless the replica is
//! empty, its generation, its table and its count of writes. `records` holds one entry for each
//! section and worker id.

use std::{
    error::Error,
    fs::{self, TryLockError},
    io,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use pawl_api::peer::{decode_record, encode_record};
use pawl_protocol::{replica::State, *};
use redb::{Builder, Database, ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction};

use super::Owner;

const FORMAT: &str = "1";
const NAME: &str = "replica.redb";
const CACHE_BYTES: usize = 16 << 20;

const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");
/// Keyed by section, or by layout and worker id.
const RECORDS: TableDefinition<(Option<u64>, u16), &[u8]> = TableDefinition::new("records");

type Cause = Box<dyn Error + Send + Sync>;

/// Why a replica's folder cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DiskError {
    /// Another process has its lock.
    #[error("{} is in use by another pawl. Stop that one, or choose another --data", .0.display())]
    InUse(PathBuf),
    /// It holds another replica's data.
    #[error("{} holds the data of {}, not of {}", .0.display(), .1, .2)]
    Foreign(PathBuf, String, String),
    /// It is from a later release.
    #[error("{} has format {:?}, and this release reads format {FORMAT}. Upgrade Pawl", .0.display(), .1)]
    Format(PathBuf, String),
    /// It is damaged, cut short or unreadable.
    #[error("{} is damaged or unreadable, and nothing will be served from it: {}", .0.display(), .1)]
    Damaged(PathBuf, #[source] Cause),
    /// The disk is full, read-only or failing.
    #[error("cannot write to {}: {}", .0.display(), .1)]
    Write(PathBuf, #[source] Cause),
}

pub struct File {
    path: PathBuf,
    database: Database,
    /// The version of the table on disk, which is too large to write with every commit.
    version: Option<Version>,
    _lock: fs::File,
}

impl File {
    /// Returns the file, what it holds, and how many writes it has counted.
    pub fn open(folder: &Path, owner: &Owner) -> Result<(Self, Option<State>, u64), DiskError> {
        let lock = lock(folder)?;
        let path = folder.join(NAME);
        let owner = format!("{} set {} replica {}", owner.cluster, owner.set, owner.replica);
        let damaged = |cause| DiskError::Damaged(path.clone(), cause);
        if !path.try_exists().map_err(|error| damaged(error.into()))? {
            create(folder, &owner).map_err(|cause| DiskError::Write(folder.into(), cause))?;
        }
        let database = builder().open(&path).map_err(|error| damaged(error.into()))?;
        let [format, found] = labels(&database).map_err(damaged)?;
        if format != FORMAT {
            return Err(DiskError::Format(path, format));
        }
        if found != owner {
            return Err(DiskError::Foreign(path, found, owner));
        }
        let state = load(&database).map_err(damaged)?;
        let writes = writes(&database).map_err(damaged)?;
        let version = state.as_ref().map(|state| state.table.version);
        Ok((Self { path, database, version, _lock: lock }, state, writes))
    }

    /// Returns once `changes` are on disk.
    pub fn save(&mut self, changes: &State, writes: u64) -> Result<(), DiskError> {
        let saved = commit(&self.database, |transaction| {
            let mut meta = transaction.open_table(META)?;
            meta.insert("generation", &changes.generation.0.to_le_bytes()[..])?;
            meta.insert("writes", &writes.to_le_bytes()[..])?;
            if self.version != Some(changes.table.version) {
                meta.insert("table", &changes.table.bytes()[..])?;
            }
            let mut records = transaction.open_table(RECORDS)?;
            for (id, record) in &changes.records {
                let key = match *id {
                    RecordId::Section(section) => (None, section.0),
                    RecordId::Worker(layout, worker) => (Some(layout.0), worker.0),
                };
                records.insert(key, &encode_record(record)[..])?;
            }
            Ok(())
        });
        saved.map_err(|cause| DiskError::Write(self.path.clone(), cause))?;
        self.version = Some(changes.table.version);
        Ok(())
    }

    /// What a panic in [`Self::save`] means.
    pub fn panicked(&self) -> DiskError {
        DiskError::Damaged(self.path.clone(), "it was changed while it was open".into())
    }
}

fn lock(folder: &Path) -> Result<fs::File, DiskError> {
    let unwritable = |error: io::Error| DiskError::Write(folder.into(), error.into());
    fs::create_dir_all(folder).map_err(unwritable)?;
    let lock = fs::File::create(folder.join("lock")).map_err(unwritable)?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(DiskError::InUse(folder.into())),
        Err(TryLockError::Error(error)) => Err(unwritable(error)),
    }
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true);
    builder
}

/// Makes the file under another name, so that one which exists was once whole.
fn create(folder: &Path, owner: &str) -> Result<(), Cause> {
    let draft = folder.join("replica.new");
    fs::File::create(&draft)?;
    commit(&builder().create(&draft)?, |transaction| {
        let mut meta = transaction.open_table(META)?;
        meta.insert("format", FORMAT.as_bytes())?;
        meta.insert("owner", owner.as_bytes())?;
        transaction.open_table(RECORDS)?;
        Ok(())
    })?;
    fs::rename(draft, folder.join(NAME))?;
    fs::File::open(folder)?.sync_all()?;
    // The folder may be new too. A parent that cannot be opened did not get it from this process.
    if let Ok(parent) = fs::File::open(folder.join("..")) {
        parent.sync_all().ok();
    }
    Ok(())
}

fn commit(
    database: &Database,
    write: impl FnOnce(&WriteTransaction) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut transaction = database.begin_write()?;
    // With one phase, redb takes a damaged last commit for an unfinished one, and silently returns
    // to the commit before it.
    transaction.set_two_phase_commit(true);
    write(&transaction)?;
    Ok(transaction.commit()?)
}

fn labels(database: &Database) -> Result<[String; 2], Cause> {
    let meta = database.begin_read()?.open_table(META)?;
    let label = |name| -> Result<_, Cause> {
        let label = meta.get(name)?.ok_or("it is not a replica's file")?;
        Ok(String::from_utf8_lossy(label.value()).into_owned())
    };
    Ok([label("format")?, label("owner")?])
}

/// The first release did not count, so its files start from zero.
fn writes(database: &Database) -> Result<u64, Cause> {
    let meta = database.begin_read()?.open_table(META)?;
    let Some(writes) = meta.get("writes")? else { return Ok(0) };
    Ok(u64::from_le_bytes(writes.value().try_into()?))
}

fn load(database: &Database) -> Result<Option<State>, Cause> {
    let transaction = database.begin_read()?;
    let meta = transaction.open_table(META)?;
    let Some(table) = meta.get("table")? else { return Ok(None) };
    let generation = meta.get("generation")?.ok_or("it has no generation")?;
    let mut state = State {
        generation: Generation(u64::from_le_bytes(generation.value().try_into()?)),
        table: Table::decode(Bytes::copy_from_slice(table.value()))?,
        records: Default::default(),
    };
    for entry in transaction.open_table(RECORDS)?.iter()? {
        let (key, record) = entry?;
        let id = match key.value() {
            (None, section) => RecordId::Section(Section(section)),
            (Some(layout), worker) => RecordId::Worker(LayoutId(layout), WorkerId(worker)),
        };
        state.records.insert(id, decode_record(record.value())?);
    }
    Ok(Some(state))
}
