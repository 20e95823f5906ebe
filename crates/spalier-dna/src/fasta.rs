//! Reads FASTA and FASTQ a block at a time, so that only the bases are ever held in memory.

use spalier::Sequences;
use spalier_io::columns::{DataError, FamilyName, Grouping, Target};
use spalier_io::{Dataset, Input, LineMap, Origin, Place, Problem, Result};

use crate::alphabet::Alphabet;
use crate::fastq::Fastq;

const BLOCK_BYTES: usize = 1 << 18;

/// Reads each record that is not empty as one sequence, named by the first word of its header.
///
/// Case is ignored and U is T. N and the other IUPAC codes are missing values, so positions keep
/// their coordinates. Without a model, the symbols are the bases or else the amino acids.
pub fn read_fasta(
    inputs: impl IntoIterator<Item = Result<Input>>,
    target: Target<'_>,
) -> Result<Dataset> {
    Encoded::read(inputs, target)?.into_dataset()
}

/// The symbols of all records end to end, and each record's name and length.
pub(crate) struct Encoded {
    pub letters: Vec<u8>,
    pub lengths: Vec<(String, usize)>,
    pub origin: Origin,
    alphabet: Alphabet,
}

impl Encoded {
    pub fn read(
        inputs: impl IntoIterator<Item = Result<Input>>,
        target: Target<'_>,
    ) -> Result<Self> {
        let (mut records, mut origin) = (Records::default(), Origin::default());
        let of_model = target.symbols().map(Alphabet::new);
        for input in inputs {
            let mut input = input?;
            if target.takes_numbers() || matches!(of_model, Some(None)) {
                return Err(input.error(Problem::NotALetterModel));
            }
            let lines = records.read(&mut input)?;
            origin.push(input.name(), lines);
        }
        let Records { mut letters, mut lengths, .. } = records;
        lengths.retain(|&(_, length)| length > 0);
        if lengths.is_empty() {
            return Err(origin.place(None).error(DataError::NoData));
        }

        let alphabet = of_model.flatten().unwrap_or_else(|| Alphabet::infer(&letters));
        alphabet.encode(&mut letters).map_err(|(row, letter)| {
            let (symbol, known) = (letter.escape_ascii().to_string(), alphabet.symbols.clone());
            origin.place(Some(row)).error(DataError::UnknownSymbol { row, symbol, known })
        })?;
        Ok(Self { letters, lengths, origin, alphabet })
    }

    pub fn into_dataset(self) -> Result<Dataset> {
        let Self { letters, lengths, origin, alphabet } = self;
        let grouping = Grouping::from_named(lengths);
        let sequences = Sequences::symbols(letters)
            .and_then(|sequences| sequences.with_lengths(grouping.lengths().iter().copied()))
            .map_err(|error| origin.place(None).error(error))?;
        let (family, symbols) = (FamilyName::Categorical, alphabet.symbols);
        Ok(Dataset {
            sequences,
            family,
            symbols,
            columns: None,
            labels: None,
            weights: None,
            grouping,
            origin,
        })
    }
}

/// The letters of all records end to end, and each record's name and length.
#[derive(Default)]
pub(crate) struct Records {
    pub letters: Vec<u8>,
    pub lengths: Vec<(String, usize)>,
    /// The line and the whole text of each header, if they are wanted.
    pub headers: Option<Vec<(u64, String)>>,
    /// Set while the file is FASTQ.
    pub fastq: Option<Fastq>,
}

/// A line in progress. It can span blocks: a chromosome may be one line.
#[derive(Default)]
struct Line {
    /// The text of a header, a comment or qualities.
    text: Vec<u8>,
    letters: usize,
}

impl Records {
    pub fn read(&mut self, input: &mut Input) -> Result<LineMap> {
        let (mut block, mut lines) = (Vec::with_capacity(BLOCK_BYTES + 1), LineMap::default());
        let (mut line, mut number, mut after_return) = (Line::default(), 1, false);
        let earlier_records = self.lengths.len();
        loop {
            block.clear();
            let is_last = input.read_more(&mut block, BLOCK_BYTES)? < BLOCK_BYTES;
            if is_last {
                block.push(b'\n');
            }
            if number == 1 && line.letters == 0 && line.text.is_empty() {
                self.fastq = block.trim_ascii_start().starts_with(b"@").then_some(Fastq::Header);
            }
            let mut start = 0;
            for end in memchr::memchr2_iter(b'\n', b'\r', &block) {
                self.continue_line(&mut line, &block[start..end]);
                let is_blank = line.letters == 0 && line.text.is_empty();
                if !(is_blank && after_return && block[end] == b'\n') {
                    lines.push(number, line.letters);
                    self.end_line(&mut line, number, earlier_records)
                        .map_err(|problem| Place::line(input.name(), number).error(problem))?;
                    number += 1;
                }
                (start, after_return) = (end + 1, block[end] == b'\r');
            }
            self.continue_line(&mut line, &block[start..]);
            if is_last {
                self.fastq.map_or(Ok(()), Fastq::end_file).map_err(|cause| input.error(cause))?;
                return Ok(lines);
            }
        }
    }

    #[inline]
    fn continue_line(&mut self, line: &mut Line, piece: &[u8]) {
        let starts_text = line.letters == 0
            && match self.fastq {
                Some(fastq) => fastq.is_text(piece),
                None => matches!(piece.trim_ascii_start(), [b'>' | b';', ..]),
            };
        if starts_text || !line.text.is_empty() {
            line.text.extend_from_slice(piece);
            return;
        }
        let before = self.letters.len();
        // A fold has no early exit, so it is vectorised.
        if piece.iter().fold(true, |solid, &byte| solid & (byte > b' ')) {
            self.letters.extend_from_slice(piece);
        } else {
            self.letters.extend(piece.iter().filter(|byte| !byte.is_ascii_whitespace()));
        }
        line.letters += self.letters.len() - before;
    }

    fn end_line(
        &mut self,
        line: &mut Line,
        number: u64,
        earlier_records: usize,
    ) -> Result<(), Problem> {
        let header = match &mut self.fastq {
            Some(fastq) => fastq.end_line(line.text.trim_ascii(), line.letters)?,
            None => line.text.trim_ascii().strip_prefix(b">"),
        };
        if let Some(header) = header {
            let header = String::from_utf8_lossy(header);
            let name = header.split_whitespace().next().ok_or(Problem::NoRecordName)?;
            if name.contains(char::REPLACEMENT_CHARACTER) {
                return Err(Problem::NotUtf8);
            }
            self.lengths.push((name.to_owned(), 0));
            if let Some(headers) = &mut self.headers {
                headers.push((number, header.into_owned()));
            }
        } else if line.letters > 0 {
            self.lengths[earlier_records..].last_mut().ok_or(Problem::NoRecordName)?.1 +=
                line.letters;
        }
        line.text.clear();
        line.letters = 0;
        Ok(())
    }
}
