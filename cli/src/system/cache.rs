//! A folder of files named by a hash of all that went into them. Several links may use it at once.
//!
//! Nothing in it is trusted: an entry that is missing, cut short or changed is made again.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::hash::Hash;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

const HOUR: Duration = Duration::from_secs(3600);
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_BYTES: u64 = 2 << 30;

/// Changes whenever the running program does.
pub fn tool_hash() -> Result<u128> {
    Ok(xxh3_128(&fs::read("/proc/self/exe").context("cannot read this program's own file")?))
}

pub struct Cache {
    folder: PathBuf,
    salt: Salt,
}

/// What goes into the name of every entry.
#[derive(Hash)]
struct Salt {
    tool: u128,
    llvm_library: PathBuf,
    llvm_bytes: u64,
    llvm_modified: SystemTime,
}

impl Cache {
    /// No entry is shared between versions of the tool or of LLVM.
    pub fn open(folder: &Path, llvm_library: &Path) -> Result<Self> {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let llvm = fs::metadata(llvm_library)?;
        Ok(Self {
            folder: folder.to_owned(),
            salt: Salt {
                tool: tool_hash()?,
                llvm_library: llvm_library.to_owned(),
                llvm_bytes: llvm.len(),
                llvm_modified: llvm.modified()?,
            },
        })
    }

    pub fn entry(&self, inputs: impl Hash, extension: &str) -> Entry {
        let mut hasher = Xxh3::new();
        (&self.salt, inputs).hash(&mut hasher);
        Entry(self.folder.join(format!("{:032x}.{extension}", hasher.digest128())))
    }

    /// Deletes the entries that were used least recently. It looks at most once an hour.
    pub fn prune(&self) -> Result<()> {
        let age = |metadata: &fs::Metadata| metadata.modified().ok().and_then(|time| time.elapsed().ok());
        let stamp = self.folder.join("pruned");
        if fs::metadata(&stamp).is_ok_and(|stamp| age(&stamp) < Some(HOUR)) {
            return Ok(());
        }
        File::create(&stamp)?.set_modified(SystemTime::now())?;
        let entries = fs::read_dir(&self.folder)?.flatten().filter_map(|it| Some((it.metadata().ok()?, it.path())));
        let files = entries.filter(|(metadata, _)| metadata.is_file());
        let mut files: Vec<_> = files.map(|(it, path)| (age(&it).unwrap_or_default(), it.len(), path)).collect();
        files.sort();
        let mut total = 0;
        for (age, size, path) in files {
            total += size;
            // A link that is still running may need a young entry.
            if age > MAX_AGE || (total > MAX_BYTES && age > HOUR) {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

/// A file, and beside it a checksum. They are two because lld reads some entries itself.
pub struct Entry(PathBuf);

impl Entry {
    pub fn path(&self) -> &Path {
        &self.0
    }

    fn checksum_path(&self) -> PathBuf {
        self.0.with_added_extension("sum")
    }

    /// `None` if the entry is missing or damaged. Also marks it as recently used.
    pub fn read(&self) -> Option<Vec<u8>> {
        let read = |path: &Path| {
            File::open(path).ok()?.set_modified(SystemTime::now()).ok();
            fs::read(path).ok()
        };
        let (checksum, bytes) = (read(&self.checksum_path())?, read(&self.0)?);
        (checksum == xxh3_128(&bytes).to_le_bytes()).then_some(bytes)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        write_atomically(&self.0, bytes)?;
        write_atomically(&self.checksum_path(), &xxh3_128(bytes).to_le_bytes())
    }

    /// Makes the entry if it cannot be read. Another link that needs it meanwhile waits instead of repeating the work.
    pub fn read_or_make(&self, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read() {
            return Ok(bytes);
        }
        let lock_path = self.0.with_extension("lock");
        let lock = open_lock(&lock_path)?;
        // Where locks are not supported, the work is only done twice.
        lock.lock().ok();
        let made = self.read().map_or_else(|| make().and_then(|bytes| self.write(&bytes).map(|()| bytes)), Ok);
        fs::remove_file(lock_path).ok();
        made
    }
}

/// A file that is only ever locked. The system releases the lock however the process ends.
pub fn open_lock(path: &Path) -> Result<File> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
    file.with_context(|| format!("cannot write {}", path.display()))
}

/// A reader sees the old file or the whole new one, even if this process is killed.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            // A device such as /dev/null must not be replaced.
            return fs::write(path, bytes);
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let mut file: NamedTempFile = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(bytes)?;
        file.persist(&path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
