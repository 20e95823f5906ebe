//! Maps the letters of a FASTA file to a model's symbols.

const BASES: &str = "ACGT";
/// IUPAC codes for a choice of bases, the mask `X`, and alignment gaps.
const UNCERTAIN_BASES: &str = "NRYSWKMBDHVX-.";
const AMINO_ACIDS: &str = "ACDEFGHIKLMNPQRSTVWY";
/// Codes for a choice of residues, the two rare ones, the stop, and alignment gaps.
const UNCERTAIN_AMINO_ACIDS: &str = "XBZJUO*-.";

pub(crate) const MISSING: u8 = u8::MAX;
const UNKNOWN: u8 = u8::MAX - 1;

/// The code of every byte: a symbol's index, missing, or unknown.
pub(crate) struct Alphabet {
    pub symbols: Vec<String>,
    codes: [u8; 256],
}

impl Alphabet {
    /// Returns `None` unless the symbols are single characters, with a letter among them.
    pub fn new(symbols: Vec<String>) -> Option<Self> {
        let as_letter =
            |symbol: &String| <[u8; 1]>::try_from(symbol.as_bytes()).ok().map(|[letter]| letter);
        let letters: Vec<u8> = symbols.iter().map(as_letter).collect::<Option<_>>()?;
        if !letters.iter().any(u8::is_ascii_alphabetic) {
            return None;
        }
        let is_nucleic =
            letters.iter().all(|&letter| is_base(letter) || is_in(UNCERTAIN_BASES, letter));
        let uncertain = if is_nucleic { UNCERTAIN_BASES } else { UNCERTAIN_AMINO_ACIDS };

        // Later rules override earlier ones, so a model may tell a from A, or have N as a symbol.
        let mut codes = [UNKNOWN; 256];
        let mut set_both_cases = |letter: u8, code| {
            codes[usize::from(letter.to_ascii_uppercase())] = code;
            codes[usize::from(letter.to_ascii_lowercase())] = code;
        };
        uncertain.bytes().for_each(|letter| set_both_cases(letter, MISSING));
        let indexed = || letters.iter().copied().zip(0..);
        for (_, code) in indexed().filter(|&(letter, _)| is_nucleic && is_in("TU", letter)) {
            "TU".bytes().for_each(|letter| set_both_cases(letter, code));
        }
        indexed().for_each(|(letter, code)| set_both_cases(letter, code));
        indexed().for_each(|(letter, code)| codes[usize::from(letter)] = code);
        Some(Self { symbols, codes })
    }

    /// The four bases, or the twenty amino acids if many of `letters` can only be those.
    pub fn infer(letters: &[u8]) -> Self {
        const SAMPLE: usize = 100_000;
        let sample = letters.iter().step_by(letters.len() / SAMPLE + 1);
        let residues = sample.clone().filter(|&&letter| is_in("EFILPQ", letter)).count();
        let bases = sample.filter(|&&letter| is_base(letter)).count();
        // These six make up a third of a protein; in DNA they are mistakes, to be reported.
        let alphabet = if residues * 5 > bases { AMINO_ACIDS } else { BASES };
        Self::new(alphabet.chars().map(String::from).collect()).expect("both alphabets are letters")
    }

    /// Replaces letters with their codes, or returns the position and value of an unknown one.
    pub fn encode(&self, letters: &mut [u8]) -> Result<(), (usize, u8)> {
        const CHUNK: usize = 4096;
        let mut codes = [0; CHUNK];
        for (index, chunk) in letters.chunks_mut(CHUNK).enumerate() {
            let codes = &mut codes[..chunk.len()];
            codes
                .iter_mut()
                .zip(&*chunk)
                .for_each(|(code, &letter)| *code = self.codes[usize::from(letter)]);
            if let Some(offset) = memchr::memchr(UNKNOWN, codes) {
                return Err((index * CHUNK + offset, chunk[offset]));
            }
            chunk.copy_from_slice(codes);
        }
        Ok(())
    }
}

fn is_base(letter: u8) -> bool {
    is_in("ACGTU", letter)
}

fn is_in(letters: &str, letter: u8) -> bool {
    letters.as_bytes().contains(&letter.to_ascii_uppercase())
}
