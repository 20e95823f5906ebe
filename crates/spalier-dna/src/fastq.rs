//! What FASTQ adds to FASTA: qualities, which are counted and skipped.

use spalier_io::Problem;

use crate::fault;

/// The part of a FASTQ record that the next line belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fastq {
    Header,
    /// With the number of bases so far.
    Bases(usize),
    /// With the number of qualities still due. Only that tells them from a header: `@` is one.
    Qualities(usize),
}

impl Fastq {
    /// Whether a line that starts with `piece` holds something other than bases.
    pub fn is_text(self, piece: &[u8]) -> bool {
        !matches!(self, Self::Bases(_)) || matches!(piece.trim_ascii_start(), [b'+' | b'@', ..])
    }

    /// Moves past a line of `text` or of `bases`, and returns its header if it is one.
    pub fn end_line<'a>(
        &mut self,
        text: &'a [u8],
        bases: usize,
    ) -> Result<Option<&'a [u8]>, Problem> {
        let due = |count| if count == 0 { Self::Header } else { Self::Qualities(count) };
        *self = match (*self, text) {
            (Self::Header, [b'@', header @ ..]) => {
                *self = Self::Bases(0);
                return Ok(Some(header));
            }
            (Self::Header, []) => Self::Header,
            (Self::Header, _) => return Err(damaged("expected \"@\" and the name of a read")),
            (Self::Bases(count), []) => Self::Bases(count + bases),
            (Self::Bases(count), [b'+', ..]) => due(count),
            (Self::Bases(_), _) => return Err(damaged("the read above has no qualities")),
            (Self::Qualities(count), _) if text.len() <= count => due(count - text.len()),
            (Self::Qualities(_), _) => {
                return Err(damaged("a read's bases and qualities differ in number"));
            }
        };
        Ok(None)
    }

    pub fn end_file(self) -> Result<(), Problem> {
        if self == Self::Header { Ok(()) } else { Err(damaged("the file ends inside a read")) }
    }
}

fn damaged(cause: &str) -> Problem {
    fault(
        cause,
        "copy the file again, or give each read a name, bases, \"+\" and a quality per base",
    )
}
