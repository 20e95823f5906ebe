//! Opens files and standard input as UTF-8 text, whatever their compression or byte-order mark.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Place, Problem, Result};

/// How much text is read ahead to recognise a file's format and layout.
const HEAD_BYTES: usize = 1 << 20;

const UNREADABLE: [(&[u8], &str); 4] = [
    (b"\x28\xb5\x2f\xfd", "Zstandard data"),
    (b"PK\x03\x04", "a spreadsheet or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "a spreadsheet"),
    (b"PAR1\x15", "a Parquet file"),
];

type Reader = Box<dyn Read + Send>;

/// An open file whose first megabyte of text can be inspected before it is read.
pub struct Input {
    name: String,
    compression: Option<&'static str>,
    head: Cursor<Vec<u8>>,
    rest: Reader,
    /// Set for regular files, which can be opened again.
    path: Option<PathBuf>,
}

impl Input {
    /// Opens `path`, or standard input for `-`. Gzip, bzip2 and xz are recognised by content.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input".into(), Box::new(io::stdin()), None);
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| Place::file(&name).error(error))?;
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let can_reopen = is_regular && !crate::output::names_a_descriptor(path);
        Self::new(name, Box::new(file), can_reopen.then(|| path.to_owned()))
    }

    /// Reads `bytes` as if they were a file called `name`.
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Self> {
        Self::new(name.into(), Box::new(Cursor::new(bytes)), None)
    }

    fn new(name: String, mut raw: Reader, path: Option<PathBuf>) -> Result<Self> {
        let mut magic = Vec::new();
        (&mut raw)
            .take(10)
            .read_to_end(&mut magic)
            .map_err(|error| Place::file(&name).error(error))?;
        if let Some((_, kind)) = UNREADABLE.iter().find(|(start, _)| magic.starts_with(start)) {
            return Err(Place::file(&name).error(Problem::Unreadable(kind)));
        }
        let (compression, bytes) = decompress(magic, raw);
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let mut input =
            Self { name, compression, head: Cursor::default(), rest: Box::new(text), path };
        let mut head = Vec::new();
        input.read_more(&mut head, HEAD_BYTES)?;
        if memchr::memchr(0, &head).is_some() {
            let kind = "binary data, or UTF-16 without a byte-order mark";
            return Err(input.error(Problem::Unreadable(kind)));
        }
        input.head = Cursor::new(head);
        Ok(input)
    }

    /// The name to show in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name's extension in lower case, looking past that of the compression.
    pub fn extension(&self) -> String {
        let name = self.name.to_lowercase();
        let mut extensions = name.rsplit('.').take(name.matches('.').count());
        let extension = extensions.find(|part| !["gz", "bgz", "bz2", "xz"].contains(part));
        extension.unwrap_or_default().to_owned()
    }

    /// The start of the text, in whole lines unless the first is very long.
    pub(crate) fn head(&self) -> &[u8] {
        let head = self.head.get_ref();
        match memchr::memrchr2(b'\n', b'\r', head) {
            Some(end) if head.len() == HEAD_BYTES => &head[..=end],
            _ => head,
        }
    }

    /// Appends up to `limit` bytes of text to `buffer` and returns their number, which is below
    /// `limit` only at the end of the file.
    pub fn read_more(&mut self, buffer: &mut Vec<u8>, limit: usize) -> Result<usize> {
        let mut text = (&mut self.head).chain(&mut self.rest).take(limit as u64);
        text.read_to_end(buffer).map_err(|cause| {
            self.error(match self.compression {
                Some(compression) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                    Problem::Truncated { compression }
                }
                Some(compression) if cause.raw_os_error().is_none() => {
                    Problem::Damaged { compression, cause }
                }
                _ => Problem::Io(cause),
            })
        })
    }

    /// Reads all of the text, with `\n` ending each line.
    pub fn read_string(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        self.read_more(&mut bytes, usize::MAX)?;
        let text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = memchr::memchr_iter(b'\n', valid).count() as u64 + 1;
            Place::line(&self.name, line).error(Problem::NotUtf8)
        })?;
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
    }

    /// Makes the text available for several passes, which for a pipe means keeping it in memory.
    pub(crate) fn into_stored(mut self) -> Result<Stored> {
        if let Some(path) = self.path {
            return Ok(Stored::File(path));
        }
        let mut text = Vec::new();
        self.read_more(&mut text, usize::MAX)?;
        Ok(Stored::Memory(self.name, SharedText(Arc::new(text))))
    }

    /// Reports a problem with the file as a whole.
    pub fn error(&self, problem: impl Into<Problem>) -> Error {
        Place::file(&self.name).error(problem)
    }
}

/// The whole of a binary file, decompressed.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let (mut file, mut magic, mut bytes) = (File::open(path)?, Vec::new(), Vec::new());
        (&mut file).take(10).read_to_end(&mut magic)?;
        decompress(magic, Box::new(file)).1.read_to_end(&mut bytes).map(|_| bytes)
    };
    read().map_err(|error: io::Error| Place::file(&path.display().to_string()).error(error))
}

/// Every decoder continues past the first member, since bgzip and pbzip2 write many.
fn decompress(magic: Vec<u8>, rest: Reader) -> (Option<&'static str>, Reader) {
    let bytes = BufReader::with_capacity(1 << 16, Cursor::new(magic.clone()).chain(rest));
    match magic[..] {
        [0x1f, 0x8b, ..] => (Some("gzip"), Box::new(flate2::bufread::MultiGzDecoder::new(bytes))),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            (Some("bzip2"), Box::new(bzip2::bufread::MultiBzDecoder::new(bytes)))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            (Some("xz"), Box::new(lzma_rust2::XzReader::new(bytes, true)))
        }
        _ => (None, Box::new(bytes)),
    }
}

/// Text that can be read more than once.
pub(crate) enum Stored {
    File(PathBuf),
    Memory(String, SharedText),
}

impl Stored {
    pub fn open(&self) -> Result<Input> {
        match self {
            Self::File(path) => Input::open(path),
            Self::Memory(name, text) => Input::from_bytes(name, text.clone()),
        }
    }
}

/// `Arc<[u8]>` would do, but making one copies the text.
#[derive(Clone)]
pub(crate) struct SharedText(Arc<Vec<u8>>);

impl AsRef<[u8]> for SharedText {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
