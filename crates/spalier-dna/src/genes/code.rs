//! Genetic codes, and codons as numbers.

/// A codon is its three bases as a number in base four, or this if one of them is unknown.
pub(super) const UNKNOWN_CODON: u8 = 64;
/// ATG, GTG and TTG.
pub(super) const START_CODONS: [u8; 3] = [0b00_11_10, 0b10_11_10, 0b11_11_10];
const TGA: u8 = 0b11_10_00;
const AMINO_ACIDS: &[u8; 65] = b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLFX";

/// A translation table, as numbered by the NCBI.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Code {
    /// Table 11, of most bacteria and archaea.
    Bacterial,
    /// Table 4, in which TGA is tryptophan and not a stop.
    Mycoplasma,
}

impl Code {
    pub(super) const ALL: [Self; 2] = [Self::Bacterial, Self::Mycoplasma];

    /// The table's number.
    pub fn number(self) -> u8 {
        match self {
            Self::Bacterial => 11,
            Self::Mycoplasma => 4,
        }
    }

    /// The table with this number, if it is 11 or 4.
    pub fn from_number(number: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|code| code.number() == number)
    }

    /// The letter for three bases (0 to 3 for ACGT): `*` for a stop, `X` if a base is unknown.
    pub fn amino_acid(self, bases: [u8; 3]) -> u8 {
        self.letter(codon(bases))
    }

    pub(super) fn is_stop(self, codon: u8) -> bool {
        self.letter(codon) == b'*'
    }

    fn letter(self, codon: u8) -> u8 {
        if self == Self::Mycoplasma && codon == TGA {
            b'W'
        } else {
            AMINO_ACIDS[usize::from(codon)]
        }
    }
}

pub(super) fn codon([first, second, third]: [u8; 3]) -> u8 {
    if first | second | third > 3 { UNKNOWN_CODON } else { first << 4 | second << 2 | third }
}

pub(super) fn start_index(codon: u8) -> Option<usize> {
    START_CODONS.iter().position(|&start| start == codon)
}

/// The reverse complement of a word of `length` bases.
pub(super) fn mirror_word(word: usize, length: usize) -> usize {
    (0..length).fold(0, |mirrored, place| mirrored << 2 | (!word >> (2 * place) & 3))
}
