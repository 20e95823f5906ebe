//! Biological sequences for [`spalier`]: FASTA and FASTQ in, BED out, at one byte per base.
//!
//! ```
//! use spalier_io::Input;
//! use spalier_io::columns::Target;
//!
//! let input = Input::from_bytes("two.fa", ">one\nACGT\nnnu\n>two\nGG\n");
//! let dataset = spalier_dna::read_fasta([input], Target::Inferred)?;
//! assert_eq!(dataset.symbols, ["A", "C", "G", "T"]);
//! assert_eq!(dataset.grouping.lengths(), [7, 2]);
//! assert_eq!(dataset.sequences.observed_steps(), 7);
//! # Ok::<(), spalier_io::Error>(())
//! ```

mod alphabet;
mod annotation;
mod assembly;
mod bed;
mod fasta;
mod fastq;
pub mod genes;
mod genome;
mod intervals;
mod ready;
mod supervision;

pub use annotation::{AnnotatedGene, Annotation, AnnotationError};
pub use assembly::{Assembly, Piece, SHORTEST_GAP, read_assembly};
pub use bed::{Segment, Segmentation, chosen_groups};
pub use fasta::read_fasta;
pub use genome::Genome;
pub use ready::{cpg_islands, load_model};
pub use supervision::read_annotation;

/// The label of whatever is not a feature.
pub const BACKGROUND: &str = "background";

fn fault(cause: impl Into<String>, remedy: &'static str) -> spalier_io::Problem {
    spalier_io::Problem::Genome { cause: cause.into(), remedy }
}
