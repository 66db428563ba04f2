//! Whole files: reading them as people save them, replacing them atomically, and locking them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use encoding_rs::UTF_8;

pub const MIB: u64 = 1 << 20;
const DRAFT_PREFIX: &str = ".draft-";

/// Reads a text file of at most `limit` bytes. See [`decode`] for the encodings.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    read_bytes(path, limit).map(decode)
}

/// Like [`read_optional_text`], for text that will be saved again. It refuses a file that would then lose a character.
pub fn read_for_rewriting(path: &Path, limit: u64) -> io::Result<Option<String>> {
    let bytes = match read_bytes(path, limit) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let (text, _, has_strays) = UTF_8.decode(&bytes);
    if has_strays {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        let message = format!("line {line} is not UTF-8; save the file as UTF-8");
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(Some(text.into_owned()))
}

fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (mut file, size) = open_within(path, limit)?;
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file of at most `limit` bytes in pieces that end with a line, so that it need not be in memory all at once.
pub fn read_pieces(path: &Path, limit: u64) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>> + use<>> {
    const PIECE: usize = 1 << 17;
    let mut file = BufReader::new(open_within(path, limit)?.0);
    Ok(std::iter::from_fn(move || {
        let mut piece = Vec::with_capacity(PIECE + PIECE / 8);
        let most = file.by_ref().take(PIECE as u64).read_to_end(&mut piece);
        most.and_then(|_| file.read_until(b'\n', &mut piece)).map(|_| (!piece.is_empty()).then_some(piece)).transpose()
    }))
}

fn open_within(path: &Path, limit: u64) -> io::Result<(io::Take<File>, u64)> {
    let (file, size) = open_regular(path)?;
    if size > limit {
        let message = format!("it is larger than the limit of {} MiB", limit / MIB);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok((file.take(limit), size))
}

/// Like [`read_text`], for a file that need not exist.
pub fn read_optional_text(path: &Path, limit: u64) -> io::Result<Option<String>> {
    match read_text(path, limit) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Opens a file and gives its size. Opening a pipe would wait for ever, so only regular files pass.
pub(crate) fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
    }
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    Ok((file, size))
}

/// Decodes UTF-8, or UTF-16 with a byte order mark. A byte that is neither becomes the replacement character.
pub fn decode(bytes: Vec<u8>) -> String {
    UTF_8.decode(&bytes).0.into_owned()
}

/// An error's text without the `(os error 2)` that means nothing to a reader.
pub fn describe(error: &io::Error) -> String {
    if error.kind() == io::ErrorKind::NotFound && error.get_ref().is_none() {
        return "no such file or directory".into();
    }
    let text = error.to_string();
    let mut words = text.split(" (os error").next().unwrap_or(&text).to_owned();
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_lowercase();
    }
    words
}

/// Enough of a file's metadata to tell that it has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub modified: SystemTime,
    inode: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self {
            size: metadata.len(),
            modified: metadata.modified().ok()?,
            inode: metadata.ino(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

/// Creates a folder, and any above it, that only its owner can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a file that only its owner can read, and fails if there is one.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().create_new(true).write(true).mode(0o600).open(path)
}

/// Replaces a file so that a reader or a crash sees the old contents or the new, never a part.
/// An existing file keeps its permissions, and a new one is private.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    replace_with_mode(path, contents, 0o600)
}

/// Like [`replace`], for a project's file: a new one gets the usual permissions, and a link is followed.
pub fn replace_shared(path: &Path, contents: &[u8]) -> io::Result<()> {
    replace_with_mode(&path.canonicalize().unwrap_or_else(|_| path.into()), contents, 0o666)
}

/// Removes what killed processes left of their calls to [`replace`]. Nothing else may be writing in the folder.
pub fn remove_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()) {
            // One that stays is only clutter.
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn replace_with_mode(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .permissions(fs::Permissions::from_mode(mode))
        .tempfile_in(folder)?;
    if let Ok(existing) = fs::metadata(path) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    File::open(folder)?.sync_all()
}

/// An exclusive lock among processes. The system releases it if the holder dies.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Blocks until the lock on `path` is free, creating the file if need be.
    pub fn wait_for(path: &Path) -> io::Result<Self> {
        let file = Self::open(path)?;
        file.lock()?;
        Ok(Self(file))
    }

    /// `None` if another has it.
    pub fn if_free(path: &Path) -> io::Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    /// For a child process to have open. The lock holds until both have let go of it.
    pub fn share(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    fn open(path: &Path) -> io::Result<File> {
        File::options().create(true).truncate(false).write(true).mode(0o600).open(path)
    }

    /// Locks a folder itself, which writes nothing in it and works whichever home each process has.
    pub async fn on_folder(folder: &Path, timeout: Duration) -> io::Result<Self> {
        const PAUSE: Duration = Duration::from_millis(5);
        let folder = File::open(folder)?;
        let deadline = tokio::time::Instant::now() + timeout;
        loop {
            match folder.try_lock() {
                Ok(()) => return Ok(Self(folder)),
                Err(fs::TryLockError::Error(error)) => return Err(error),
                Err(_) if tokio::time::Instant::now() < deadline => tokio::time::sleep(PAUSE).await,
                Err(_) => {
                    let message = format!("another process has held its lock for {} s", timeout.as_secs());
                    return Err(io::Error::new(io::ErrorKind::TimedOut, message));
                }
            }
        }
    }
}

/// With the links resolved in as much of it as exists, so that it stays the same once the rest is made.
pub fn real_path(path: &Path) -> PathBuf {
    let resolved =
        |start: &Path| Some(start.canonicalize().ok()?.iter().chain(path.strip_prefix(start).ok()?).collect());
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.into())
}

/// What is in a folder. One that cannot be read has nothing.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn text_reads_the_same_in_every_common_encoding() {
        let utf16 = |to_bytes: fn(u16) -> [u8; 2]| "\u{feff}café €".encode_utf16().flat_map(to_bytes).collect();
        let saved: [Vec<u8>; 4] =
            ["café €".into(), "\u{feff}café €".into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
        assert_eq!(saved.map(decode), ["café €"; 4]);
    }

    #[test]
    fn a_file_in_another_encoding_is_read_but_not_for_rewriting() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), b"tea\ncaf\xe9").unwrap();
        assert_eq!(read_text(file.path(), MIB).unwrap(), "tea\ncaf\u{fffd}");
        let error = read_for_rewriting(file.path(), MIB).unwrap_err();
        assert_eq!(error.to_string(), "line 2 is not UTF-8; save the file as UTF-8");
    }

    #[test]
    fn a_file_past_the_limit_is_refused_unread() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(64 << 30).unwrap();
        let error = read_text(file.path(), 2 * MIB).unwrap_err();
        assert_eq!(describe(&error), "it is larger than the limit of 2 MiB");
    }

    #[test]
    fn a_device_is_not_read() {
        assert_eq!(describe(&read_text(Path::new("/dev/zero"), MIB).unwrap_err()), "it is not a regular file");
    }

    #[test]
    fn replacing_keeps_permissions_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let mode = || fs::metadata(&path).unwrap().permissions().mode() & 0o777;
        replace(&path, b"one").unwrap();
        assert_eq!(mode(), 0o600);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
        replace(&path, b"two").unwrap();
        assert_eq!((mode(), read_text(&path, MIB).unwrap()), (0o644, "two".into()));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
