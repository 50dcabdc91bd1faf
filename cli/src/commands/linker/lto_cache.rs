//! Guards the folder in which lld keeps the machine code of each module. lld links whatever it finds there.
//!
//! A ledger holds the checksum of each file that a finished link has left. To read every file before every link would
//! take too long, so a file is read again only if the file system says that it has changed, or after a restart.

use crate::system::cache::{open_lock, write_atomically};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use xxhash_rust::xxh3::xxh3_128;

/// lld's finished files start with the first, and those that it is still writing with the second.
const FINISHED: &str = "llvmcache-";
const UNFINISHED: &str = "Thin-";

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Ledger {
    /// A loss of power can empty a file's blocks and leave its stamp.
    boot: String,
    files: BTreeMap<String, Record>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Record {
    stamp: Stamp,
    checksum: u128,
}

/// No program can change a file and keep these.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    length: u64,
    changed_seconds: i64,
    changed_nanoseconds: i64,
}

/// What to do with a file that is not in the ledger.
#[derive(Clone, Copy, PartialEq)]
enum Unlisted {
    /// A link that was killed or failed has left it.
    Delete,
    /// It may be the work of a link that is running.
    Leave,
    Record,
}

pub struct LtoCache {
    folder: PathBuf,
    /// Every link holds a shared lock on it while its lld runs.
    running: File,
}

impl LtoCache {
    /// Deletes the files that lld must not use.
    pub fn open(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let cache = Self { running: open_lock(&folder.join("running.lock"))?, folder };
        let _turn = cache.take_turn()?;
        let is_alone = cache.running.try_lock().is_ok();
        cache.running.lock_shared().ok();
        cache.audit(if is_alone { Unlisted::Delete } else { Unlisted::Leave })?;
        Ok(cache)
    }

    /// For use once lld has succeeded.
    pub fn record(self) -> Result<()> {
        let _turn = self.take_turn()?;
        self.audit(Unlisted::Record)
    }

    fn take_turn(&self) -> Result<File> {
        let lock = open_lock(&self.folder.join("ledger.lock"))?;
        // Where locks are not supported, a record may be lost, and then its file is only made again.
        lock.lock().ok();
        Ok(lock)
    }

    fn audit(&self, unlisted: Unlisted) -> Result<()> {
        let path = self.folder.join("ledger.json");
        let old: Ledger = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let mut new = Ledger { boot, files: BTreeMap::new() };
        for file in fs::read_dir(&self.folder)?.flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            // Another lld may prune a file at any time.
            let Ok(metadata) = file.metadata() else { continue };
            let stamp = Stamp {
                length: metadata.len(),
                changed_seconds: metadata.ctime(),
                changed_nanoseconds: metadata.ctime_nsec(),
            };
            let read = || fs::read(file.path()).ok().map(|bytes| xxh3_128(&bytes));
            let checksum = match (old.files.get(&name), unlisted) {
                (Some(record), _) if record.stamp == stamp && old.boot == new.boot => Some(record.checksum),
                (Some(record), _) => read().filter(|&checksum| checksum == record.checksum),
                (None, Unlisted::Record) if name.starts_with(FINISHED) => read(),
                (None, Unlisted::Delete) if name.starts_with(FINISHED) || name.starts_with(UNFINISHED) => None,
                (None, _) => continue,
            };
            match checksum {
                Some(checksum) => _ = new.files.insert(name, Record { stamp, checksum }),
                None => match fs::remove_file(file.path()) {
                    Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                    removed => removed.with_context(|| format!("cannot delete {}", file.path().display()))?,
                },
            }
        }
        if new == old { Ok(()) } else { write_atomically(&path, &serde_json::to_vec(&new)?) }
    }
}
