//! A gene finder for bacteria and archaea that trains itself on the genome.
//!
//! Viterbi training of a hidden Markov model gives the translation table and the first genes.
//! From those a [`GeneModel`] learns to score whole genes, with their starts and their spacing,
//! and it learns again from the best chain of them.

mod chain;
mod code;
mod file;
mod frames;
mod hmm;
mod markov;
mod score;
mod starts;
mod strands;
mod train;

use spalier::Runtime;

use chain::Spacing;
pub use code::Code;
use score::{BodyModel, Scorer};
use starts::StartModel;
use strands::{Oriented, Strands};
use train::{LEAST_BASES, SHORTEST_PIECE};

/// The share that counts of each kind of evidence around a start, since they tell of the same bases.
const NEAR_START_WEIGHT: f64 = 0.5;

/// One record of a genome.
#[derive(Debug, Clone, Copy)]
pub struct Contig<'a> {
    /// 0 to 3 for A, C, G and T, and 255 for an unknown base.
    pub bases: &'a [u8],
    /// Whether the last base is followed by the first.
    pub is_circular: bool,
}

/// A stretch of whole codons that codes for a protein.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gene {
    /// The position of the leftmost base, from 0.
    pub start: usize,
    /// One past the rightmost base, stop codon included. It passes the length of a circular contig
    /// if the gene crosses the origin.
    pub end: usize,
    /// Whether it is read from right to left.
    pub is_reverse: bool,
    /// False if its start codon lies beyond the contig or in a gap.
    pub has_start: bool,
    /// False if its stop codon lies beyond the contig or in a gap.
    pub has_stop: bool,
    /// Its natural log-odds against non-coding sequence, without regard to its neighbours.
    pub score: f64,
}

/// Why a model could not be trained or read.
#[derive(Debug, thiserror::Error)]
pub enum GeneError {
    /// The contigs are too short to learn from.
    #[error(
        "training needs {LEAST_BASES} known bases in contigs of {SHORTEST_PIECE} or more, but there \
         are {bases}: train on more of the genome, or reuse a model saved from a related one"
    )]
    TooLittleSequence {
        /// The known bases that training could use.
        bases: usize,
    },
    /// The sequence has no long open reading frames.
    #[error(
        "nothing in the sequence looks like a gene to train on: check that it is from a bacterium \
         or an archaeon, or reuse a saved model"
    )]
    NoGenes,
    /// The text is not a saved model, for this reason.
    #[error("not a usable gene model, because {0}: train and save it again")]
    InvalidModel(String),
    /// The engine stopped, as when it is cancelled.
    #[error(transparent)]
    Engine(#[from] spalier::Error),
}

/// What the genes of one organism look like.
#[derive(Debug, Clone, PartialEq)]
pub struct GeneModel {
    code: Code,
    body: BodyModel,
    starts: StartModel,
    spacing: Spacing,
}

impl GeneModel {
    /// The translation table.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The genes of each contig, from left to right. None crosses ten unknown bases in a row.
    pub fn find(&self, contigs: &[Contig<'_>]) -> Vec<Vec<Gene>> {
        let scorer = Scorer::new(self);
        let in_piece = |bases: &[u8]| {
            scorer.genes(&Strands::new(bases)).iter().map(|call| call.gene).collect()
        };
        Runtime::current().map(contigs, |contig| Oriented::new(contig).genes(in_piece))
    }
}
