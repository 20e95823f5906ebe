//! Biological sequences for [`spalier`]: FASTA in, BED out, at one byte per base.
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
mod bed;
mod fasta;
pub mod genes;
mod genome;

pub use annotation::{AnnotatedGene, Annotation, AnnotationError};
pub use bed::BedWriter;
pub use fasta::read_fasta;
pub use genome::Genome;
