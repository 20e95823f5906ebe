//! A tagger's file: a line that names the format, a checksum, and the tagger in postcard's encoding.

use std::path::Path;

use spalier_io::{Output, read_bytes};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result, Tagger};

const FORMAT: &str = "spalier-tagger/";
const VERSION: &str = "1";

impl Tagger {
    /// The contents of the tagger's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = postcard::to_allocvec(self).expect("every part of a tagger has a known length");
        [format!("{FORMAT}{VERSION}\n").as_bytes(), &xxh3_64(&body).to_le_bytes(), &body].concat()
    }

    /// Reads what [`Tagger::to_bytes`] wrote.
    ///
    /// # Errors
    /// If the bytes are damaged, of a newer format, or something else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let refuse = |problem: &str| Error::Damaged(problem.to_owned());
        let damaged = || refuse("the tagger is damaged or cut short; copy or train it again");
        let rest = bytes.strip_prefix(FORMAT.as_bytes());
        let rest =
            rest.ok_or_else(|| refuse("this is not a tagger; `spalier tagger train` makes one"))?;
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (version, rest) = (String::from_utf8_lossy(&rest[..digits]), &rest[digits..]);
        let rest = rest.strip_prefix(b"\n").ok_or_else(damaged)?;
        if version != VERSION {
            return Err(refuse(&format!(
                "the format is {FORMAT}{version}, but this spalier reads {FORMAT}{VERSION}; upgrade it"
            )));
        }
        let (checksum, body) = rest.split_first_chunk().ok_or_else(damaged)?;
        let is_whole = u64::from_le_bytes(*checksum) == xxh3_64(body);
        let tagger = is_whole.then(|| postcard::from_bytes(body).ok()).flatten();
        tagger.filter(Self::is_consistent).ok_or_else(damaged)
    }

    /// Writes the tagger to one file, atomically.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut output = Output::create(path)?;
        output.write(self.to_bytes())?;
        Ok(output.finish()?)
    }

    /// Reads a file that [`Tagger::save`] wrote.
    ///
    /// # Errors
    /// If the file cannot be read, or as for [`Tagger::from_bytes`].
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path)?;
        Self::from_bytes(&bytes)
            .map_err(|error| Error::Damaged(format!("{}: {error}", path.display())))
    }
}
