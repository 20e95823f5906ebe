//! Writes a file whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::{Compression, write::GzEncoder};
use tempfile::TempPath;

use crate::{Place, Problem, Result};

/// A destination for results.
///
/// A regular file is written under a temporary name and takes its place only in
/// [`finish`](Self::finish), so an error or a dropped `Output` leaves the old file as it was.
/// Standard output, pipes and devices are written directly. A name ending in `.gz` is compressed.
pub struct Output {
    name: String,
    writer: BufWriter<Sink>,
    replacement: Option<(TempPath, PathBuf)>,
}

enum Sink {
    Stdout(io::Stdout),
    File(File),
    Gzip(Box<GzEncoder<File>>),
}

impl Output {
    /// Standard output.
    pub fn stdout() -> Self {
        Self::new("standard output".into(), Sink::Stdout(io::stdout()), None)
    }

    /// Prepares to write `path`, or standard output for `-`.
    pub fn create(path: &Path) -> Result<Self> {
        if Self::is_stdout(path) {
            return Ok(Self::stdout());
        }
        let name = path.display().to_string();
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if ["bz2", "xz", "zst", "zip", "xlsx", "parquet"].contains(&extension.as_str()) {
            return Err(Place::file(&name).error(Problem::Unwritable(extension)));
        }
        let (file, replacement) = open(path).map_err(|error| Place::file(&name).error(error))?;
        let sink = match extension.as_str() {
            "gz" => Sink::Gzip(Box::new(GzEncoder::new(file, Compression::new(3)))),
            _ => Sink::File(file),
        };
        Ok(Self::new(name, sink, replacement))
    }

    /// Whether `path` stands for standard output.
    pub fn is_stdout(path: &Path) -> bool {
        path == Path::new("-") || path == Path::new("/dev/stdout")
    }

    /// Fails now if `path` could not be written later, after a long computation.
    pub fn check(path: &Path) -> Result<()> {
        // Opening and closing a pipe would tell its reader that the data has ended.
        if is_stream(path) { Ok(()) } else { Self::create(path).map(drop) }
    }

    fn new(name: String, sink: Sink, replacement: Option<(TempPath, PathBuf)>) -> Self {
        Self { name, writer: BufWriter::with_capacity(1 << 16, sink), replacement }
    }

    /// Writes all of `bytes`.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let written = self.writer.write_all(bytes.as_ref());
        written.map_err(|error| Place::file(&self.name).error(error))
    }

    /// Completes the output and puts it in place.
    pub fn finish(self) -> Result<()> {
        let place = Place::file(&self.name);
        self.commit().map_err(|error| place.error(error))
    }

    fn commit(self) -> io::Result<()> {
        let file = match self.writer.into_inner()? {
            Sink::Stdout(mut stdout) => return stdout.flush(),
            Sink::File(file) => file,
            Sink::Gzip(encoder) => encoder.finish()?,
        };
        if let Some((temporary, target)) = self.replacement {
            // Waiting for the disk is worth it only where a crash could cost an older file.
            if target.exists() {
                file.sync_all()?;
            }
            drop(file);
            temporary.persist(target)?;
        }
        Ok(())
    }
}

/// Whether `path` stands for a file that is already open, such as `/dev/stderr` or `/dev/fd/3`.
pub(crate) fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
        .iter()
        .any(|p| path.starts_with(p))
}

fn is_stream(path: &Path) -> bool {
    names_a_descriptor(path)
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn open(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    // Appending changes nothing, yet is refused for a directory or a write-protected file.
    let existing = OpenOptions::new().append(true).open(path);
    if is_stream(path) {
        return Ok((existing?, None));
    }
    let (target, permissions) = match existing {
        // A symbolic link stays a link: the file that it points to is replaced.
        Ok(file) => (fs::canonicalize(path)?, Some(file.metadata()?.permissions())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => (std::path::absolute(path)?, None),
        Err(error) => return Err(error),
    };
    // Created like any other file, so that the umask decides its permissions.
    let (file, temporary) = tempfile::Builder::new()
        .prefix(".spalier-")
        .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?
        .into_parts();
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    Ok((file, Some((temporary, target))))
}

impl Sink {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Stdout(stdout) => stdout,
            Self::File(file) => file,
            Self::Gzip(encoder) => encoder,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
