//! What can go wrong between a genome's file and its genes.

use spalier_io::Place;

use crate::genes::{Code, GeneError};

/// Why a genome could not be read or searched, or a gene model not loaded.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)] // Each message documents its variant.
pub enum AnnotationError {
    #[error(transparent)]
    File(#[from] spalier_io::Error),
    #[error("{file}: these are proteins, not DNA")]
    Protein { file: String },
    #[error("{place}: record {record:?} holds \"{}\", which is not a base", letter.escape_ascii())]
    NotABase { place: Place, record: String, letter: u8 },
    #[error("{place}: the record on line {first_line} is also named {name:?}")]
    DuplicateName { place: Place, name: String, first_line: u64 },
    #[error("{file}: {cause}")]
    Training { file: String, cause: GeneError },
    #[error("{file}: {cause}")]
    Model { file: String, cause: GeneError },
    #[error("the model reads translation table {}, not {}", model.number(), wanted.number())]
    OtherTable { model: Code, wanted: Code },
}

impl AnnotationError {
    /// What to do about it. `option` spells the name of an option as the front end does.
    pub fn remedy(&self, option: impl Fn(&str) -> String) -> Option<String> {
        Some(match self {
            Self::File(_) | Self::Model { .. } => return None,
            Self::Protein { .. } => {
                "give the genome's nucleotides, which are often in a .fna file".into()
            }
            Self::NotABase { .. } => "correct it, or write N for an unknown base".into(),
            Self::DuplicateName { .. } => {
                "rename or delete one of them; a name is the header's first word".into()
            }
            Self::Training { .. } => {
                format!("give all contigs at once, or pass {} with a saved model", option("model"))
            }
            Self::OtherTable { .. } => format!("leave out {}", option("table")),
        })
    }
}
