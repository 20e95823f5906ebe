//! The records of one genome, with their names and shapes.

use std::collections::HashMap;
use std::ops::Range;

use spalier_io::columns::DataError;
use spalier_io::{Input, Origin, Place};

use crate::AnnotationError;
use crate::alphabet::Alphabet;
use crate::fasta::Records;
use crate::genes::Contig;

/// DNA in records with distinct names, at one byte per base.
pub struct Genome {
    /// The name of the file, for messages.
    pub(crate) source: String,
    bases: Vec<u8>,
    records: Vec<Record>,
}

struct Record {
    name: String,
    positions: Range<usize>,
    is_circular: bool,
}

impl Genome {
    /// Reads the records of a FASTA file that are not empty. One is circular if its header says
    /// so, as in `circular=true` or `[topology=circular]`, or if `all_circular` is set.
    ///
    /// # Errors
    /// If the file is not FASTA, holds no bases or something other than DNA, or repeats a name.
    pub fn read(mut input: Input, all_circular: bool) -> Result<Self, AnnotationError> {
        let mut found = Records { headers: Some(Vec::new()), ..Records::default() };
        let (source, mut origin) = (input.name().to_owned(), Origin::default());
        origin.push(&source, found.read(&mut input)?);
        let Records { letters: mut bases, lengths, headers, .. } = found;
        if bases.is_empty() {
            return Err(input.error(DataError::NoData).into());
        }
        let alphabet = Alphabet::infer(&bases);
        if alphabet.symbols != ["A", "C", "G", "T"] {
            return Err(AnnotationError::Protein { file: source });
        }

        let (mut records, mut first_lines, mut end) = (Vec::new(), HashMap::new(), 0);
        let all = lengths.into_iter().zip(headers.unwrap_or_default());
        for ((name, length), (line, header)) in all.filter(|((_, length), _)| *length > 0) {
            if let Some(first_line) = first_lines.insert(name.clone(), line) {
                let place = Place::line(&source, line);
                return Err(AnnotationError::DuplicateName { place, name, first_line });
            }
            let positions = end..end + length;
            end = positions.end;
            if let Err((offset, letter)) = alphabet.encode(&mut bases[positions.clone()]) {
                let place = origin.place(Some(positions.start + offset));
                return Err(AnnotationError::NotABase { place, record: name, letter });
            }
            let is_circular = all_circular || says_circular(&header);
            records.push(Record { name, positions, is_circular });
        }
        bases.shrink_to_fit();
        Ok(Self { source, bases, records })
    }

    /// The number of bases in all records, unknown ones included.
    pub fn length(&self) -> usize {
        self.bases.len()
    }

    /// The name and the bases of each record.
    pub fn records(&self) -> impl ExactSizeIterator<Item = (&str, Contig<'_>)> {
        (0..self.records.len()).map(|index| self.record(index))
    }

    pub(crate) fn record(&self, index: usize) -> (&str, Contig<'_>) {
        let Record { name, positions, is_circular } = &self.records[index];
        (name, Contig { bases: &self.bases[positions.clone()], is_circular: *is_circular })
    }

    /// FASTA from which [`Genome::read`] makes the same genome.
    pub fn to_fasta(&self) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.length());
        for (name, Contig { bases, is_circular }) in self.records() {
            text.extend(format!(">{name} circular={is_circular}\n").bytes());
            text.extend(bases.iter().copied().map(letter_of));
            text.push(b'\n');
        }
        text
    }
}

pub(crate) fn letter_of(base: u8) -> u8 {
    b"ACGTN"[usize::from(base.min(4))]
}

fn says_circular(header: &str) -> bool {
    let header = header.to_lowercase();
    let words = |text| str::split(str::trim(text), |c: char| !c.is_alphanumeric());
    header.split('=').zip(header.split('=').skip(1)).any(|(before, after)| {
        matches!(
            (words(before).next_back(), words(after).next()),
            (Some("circular"), Some("true" | "yes" | "y")) | (Some("topology"), Some("circular"))
        )
    })
}
