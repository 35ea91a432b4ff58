//! Writing files that are private to their owner, whole or absent, and never replaced by surprise.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tempfile::NamedTempFile;

/// Front ends catch this to ask, then try again with [`Existing::Replace`].
#[derive(Debug, thiserror::Error)]
#[error("{} already exists. Choose another name, or add --overwrite.", .0.display())]
pub struct AlreadyExists(pub PathBuf);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existing {
    Keep,
    Replace,
}

/// Where a user asked for a file to go.
#[derive(Clone, Debug)]
pub struct Destination {
    pub path: PathBuf,
    pub existing: Existing,
}

impl Destination {
    pub fn new(path: impl Into<PathBuf>, existing: Existing) -> Self {
        Self { path: path.into(), existing }
    }

    /// Refuses early, before any work is done or logged.
    pub fn check(&self) -> Result<()> {
        if self.existing == Existing::Keep && self.path.exists() {
            return Err(AlreadyExists(self.path.clone()).into());
        }
        Ok(())
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(|file| Ok(file.write_all(bytes.as_ref())?))
    }

    pub fn write_with(&self, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        self.make(|unfinished| {
            let mut writer = BufWriter::with_capacity(1 << 16, unfinished.as_file());
            fill(&mut writer)?;
            Ok(writer.flush()?)
        })
    }

    /// Lets `fill` build the file under another name, and gives it its own only once it is whole.
    pub fn make(&self, fill: impl FnOnce(&NamedTempFile) -> Result<()>) -> Result<()> {
        self.check()?;
        let folder = parent(&self.path);
        let attempt = || -> Result<()> {
            anyhow::ensure!(folder.is_dir(), "there is no folder {}", folder.display());
            let unfinished = tempfile::Builder::new().prefix(".unfinished-").tempfile_in(folder)?;
            fill(&unfinished)?;
            unfinished.as_file().sync_all()?;
            match self.existing {
                Existing::Keep => unfinished.persist_noclobber(&self.path),
                Existing::Replace => unfinished.persist(&self.path),
            }
            .map_err(|failure| failure.error)?;
            sync_folder(folder);
            Ok(())
        };
        attempt().map_err(plainly).with_context(|| format!("Could not write {}", self.path.display()))
    }
}

/// A file of settings, such as a protocol's, which is read whole.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    const LARGEST: u64 = 64 << 20;
    // A pipe or a device has no size to ask for.
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes));
    let size = read.with_context(|| format!("Could not read {}", path.display()))?;
    anyhow::ensure!(size as u64 <= LARGEST, "{} is larger than the limit of 64 MB.", path.display());
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    anyhow::ensure!(!is_malformed, "{} is not UTF-8 text. Save it again with that encoding.", path.display());
    Ok(text.into_owned())
}

/// Puts the usual failures to write into words, which name no temporary file.
pub fn plainly(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref().map(io::Error::kind) {
        Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => anyhow!("the disk is full."),
        Some(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
            anyhow!("its folder is read-only, or another program has it open.")
        }
        _ => error,
    }
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a rename durable. Windows and some removable drives cannot open a folder, and do not need to.
pub fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    builder.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(path).with_context(|| format!("Could not make the folder {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_replaced_only_on_request_and_only_when_whole() {
        let folder = tempfile::tempdir().unwrap();
        let to = |existing| Destination::new(folder.path().join("out"), existing);
        to(Existing::Keep).write("first").unwrap();
        assert!(to(Existing::Keep).write("second").unwrap_err().is::<AlreadyExists>());
        assert!(to(Existing::Replace).write_with(|_| anyhow::bail!("disk full")).is_err());
        assert_eq!(fs::read_to_string(folder.path().join("out")).unwrap(), "first");
        to(Existing::Replace).write("third").unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("out")).unwrap(), "third");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
