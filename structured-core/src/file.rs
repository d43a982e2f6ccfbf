//! Exclusive access to a user's file, by an advisory lock and atomic replacement.
//!
//! New contents are written to a temporary file that is then renamed over the original. The
//! temporary file is locked before the rename, so the lock on the path is never released.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::error::Error;

/// Replaces the contents of `path` atomically. A file that already has them is not opened for writing.
pub(crate) fn write_if_changed(path: &Path, contents: &str) -> Result<(), Error> {
    if path.is_file() && fs::read(path).is_ok_and(|current| current == contents.as_bytes()) {
        return Ok(());
    }
    LockedFile::lock(path)?.replace(contents)
}

/// Creates `directory` and its missing ancestors.
pub(crate) fn create_directory(directory: &Path) -> Result<(), Error> {
    fs::create_dir_all(directory).map_err(|error| build_io_error("create", directory, &error))
}

/// Returns an error of the form "cannot `action` `path`: `error`".
pub(crate) fn build_io_error(action: &str, path: &Path, error: &io::Error) -> Error {
    Error::io(format_args!("{action} {}", path.display()), error)
}

/// A regular file that no other `LockedFile`, in any process, has open.
pub(crate) struct LockedFile {
    /// The path with symbolic links resolved, so that a rename replaces their target.
    path: PathBuf,
    file: File,
    /// Whether the file was created only to be locked. It is then removed unless it is written.
    is_placeholder: bool,
}

impl LockedFile {
    /// Opens or creates `path`, and blocks until no other writer has it.
    pub(crate) fn lock(path: &Path) -> Result<Self, Error> {
        Self::open(path, File::lock).map_err(|error| build_io_error("write", path, &error))
    }

    /// Opens or creates `path` and its directory. Fails at once if another writer has the file.
    #[cfg(feature = "eval")]
    pub(crate) fn try_lock(path: &Path) -> Result<Self, Error> {
        path.parent().map_or(Ok(()), create_directory)?;
        Self::open(path, try_lock_file).map_err(|error| build_io_error("write", path, &error))
    }

    fn open(path: &Path, lock: fn(&File) -> io::Result<()>) -> io::Result<Self> {
        loop {
            // Opening a FIFO would block, so the file type is checked first.
            let exists = match fs::metadata(path) {
                Ok(metadata) if metadata.is_file() => true,
                Ok(_) => {
                    return Err(io::Error::other("it is not a regular file; use another path"));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => false,
                Err(error) => return Err(error),
            };
            let file = match append_options().create(true).open(path) {
                // A read-only file can still be locked and compared.
                Err(error) if exists && error.kind() == ErrorKind::PermissionDenied => {
                    File::open(path)?
                }
                result => result?,
            };
            ignore_unsupported(lock(&file))?;
            // The previous owner of the lock may have replaced or removed the file.
            let metadata = file.metadata()?;
            if fs::metadata(path).is_ok_and(|current| is_same_file(&current, &metadata)) {
                let is_placeholder = !exists && metadata.len() == 0;
                return Ok(Self { path: fs::canonicalize(path)?, file, is_placeholder });
            }
        }
    }

    /// Reads the entire file.
    pub(crate) fn read(&mut self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let result = self.file.rewind().and_then(|()| self.file.read_to_end(&mut bytes));
        result.map_err(|error| build_io_error("read", &self.path, &error))?;
        Ok(bytes)
    }

    /// Appends `text` in place. A crash can leave a prefix of it.
    #[cfg(feature = "eval")]
    pub(crate) fn append(&mut self, text: &str) -> Result<(), Error> {
        self.is_placeholder = false;
        self.file
            .write_all(text.as_bytes())
            .map_err(|error| build_io_error("write", &self.path, &error))
    }

    /// Replaces the contents atomically, and preserves the permissions and the owner.
    pub(crate) fn replace(&mut self, contents: &str) -> Result<(), Error> {
        if self.read()? != contents.as_bytes() {
            // The lock makes a fixed name safe, and the next write removes what a crash left.
            let mut temporary_path = self.path.clone().into_os_string();
            temporary_path.push(".structured-tmp");
            if let Err(error) = self.replace_through(temporary_path.as_ref(), contents) {
                let _ = fs::remove_file(temporary_path);
                return Err(build_io_error("write", &self.path, &error));
            }
        }
        self.is_placeholder = false;
        Ok(())
    }

    fn replace_through(&mut self, temporary_path: &Path, contents: &str) -> io::Result<()> {
        let original = self.file.metadata()?;
        if original.permissions().readonly() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
        }
        let _ = fs::remove_file(temporary_path);
        let mut replacement = create_with_permissions(temporary_path, &original)?;
        ignore_unsupported(try_lock_file(&replacement))?;
        replacement.write_all(contents.as_bytes())?;
        replacement.sync_all()?;
        fs::rename(temporary_path, &self.path)?;
        let _ = std::mem::replace(&mut self.file, replacement).unlock();
        Ok(())
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        if self.is_placeholder {
            let _ = fs::remove_file(&self.path);
        }
        // Closing is not enough while a forked child still has a copy of the descriptor.
        let _ = self.file.unlock();
    }
}

fn append_options() -> OpenOptions {
    let mut options = File::options();
    options.read(true).append(true);
    options
}

fn try_lock_file(file: &File) -> io::Result<()> {
    file.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => io::Error::new(
            ErrorKind::WouldBlock,
            "another writer has locked it; wait for that writer to finish, or use another path",
        ),
        TryLockError::Error(error) => error,
    })
}

/// A file system without locks still gets atomic replacement.
fn ignore_unsupported(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(()),
        result => result,
    }
}

#[cfg(unix)]
fn is_same_file(left: &Metadata, right: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    left.dev() == right.dev() && left.ino() == right.ino()
}

/// The standard library exposes no file identity on other platforms.
#[cfg(not(unix))]
fn is_same_file(left: &Metadata, right: &Metadata) -> bool {
    left.len() == right.len() && left.modified().ok() == right.modified().ok()
}

/// Creates a file that is at no time readable by anyone who cannot read `original`.
#[cfg(unix)]
fn create_with_permissions(path: &Path, original: &Metadata) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
    let file = append_options().create_new(true).mode(0o600).open(path)?;
    // Only a privileged process can change the owner.
    let _ = fchown(&file, Some(original.uid()), None);
    let has_same_group = file.metadata()?.gid() == original.gid()
        || fchown(&file, None, Some(original.gid())).is_ok();
    let mode = original.mode() & if has_same_group { 0o777 } else { 0o707 };
    if file.metadata()?.mode() & 0o777 != mode {
        file.set_permissions(fs::Permissions::from_mode(mode))?;
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create_with_permissions(path: &Path, _original: &Metadata) -> io::Result<File> {
    append_options().create_new(true).open(path)
}

/// Decodes the contents of the text file `path`, without its byte order mark.
pub(crate) fn decode_utf8(path: &Path, bytes: &[u8]) -> Result<String, Error> {
    // UTF-16 without a byte order mark is valid UTF-8, but has a NUL next to each ASCII character.
    let invalid_offset = match std::str::from_utf8(bytes) {
        Ok(text) => match text.find('\0') {
            None => return Ok(text.trim_start_matches('\u{feff}').into()),
            Some(offset) => offset,
        },
        Err(error) => error.valid_up_to(),
    };
    let line_number = 1 + bytes[..invalid_offset].iter().filter(|byte| **byte == b'\n').count();
    let message = format!("line {line_number} is not UTF-8 text; save the file as UTF-8");
    Err(build_io_error("read", path, &io::Error::new(ErrorKind::InvalidData, message)))
}
