//! A genome with its genes, and the files that are made of them.

mod error;
mod gff;
mod model_file;
mod sequences;

pub use error::AnnotationError;

use crate::Genome;
use crate::genes::{Code, Contig, Gene, GeneModel};

/// The genes of a genome, in the order of its records, and the model that found them.
pub struct Annotation {
    genome: Genome,
    model: GeneModel,
    genes: Vec<Entry>,
}

struct Entry {
    record: usize,
    /// Counted from 1 in each record.
    number: usize,
    gene: Gene,
}

/// A gene in its record.
pub struct AnnotatedGene<'a> {
    /// The name of the record.
    pub record: &'a str,
    /// Its position, strand, ends and score.
    pub gene: &'a Gene,
    number: usize,
    bases: &'a [u8],
    code: Code,
}

impl Annotation {
    /// Finds the genes of `genome` with `model`, or else with one trained on the genome itself.
    /// Without `code`, training detects the translation table.
    ///
    /// # Errors
    /// If the genome is too little to train on, or `model` has another table than `code`.
    pub fn new(
        genome: Genome,
        model: Option<GeneModel>,
        code: Option<Code>,
    ) -> Result<Self, AnnotationError> {
        let contigs: Vec<Contig<'_>> = genome.records().map(|(_, contig)| contig).collect();
        let model = match (model, code) {
            (Some(model), Some(code)) if model.code() != code => {
                return Err(AnnotationError::OtherTable { model: model.code(), wanted: code });
            }
            (Some(model), _) => model,
            (None, _) => GeneModel::train(&contigs, code).map_err(|cause| {
                AnnotationError::Training { file: genome.source.clone(), cause }
            })?,
        };
        let by_record = model.find(&contigs).into_iter().enumerate();
        let genes = by_record.flat_map(|(record, genes)| {
            genes.into_iter().zip(1..).map(move |(gene, number)| Entry { record, number, gene })
        });
        Ok(Self { genes: genes.collect(), genome, model })
    }

    /// The genome that was searched.
    pub fn genome(&self) -> &Genome {
        &self.genome
    }

    /// The model that found the genes.
    pub fn model(&self) -> &GeneModel {
        &self.model
    }

    /// Every gene.
    pub fn genes(&self) -> impl ExactSizeIterator<Item = AnnotatedGene<'_>> {
        self.genes.iter().map(|entry| self.view(entry))
    }

    /// The gene at `index` among those of all records.
    pub fn gene(&self, index: usize) -> Option<AnnotatedGene<'_>> {
        self.genes.get(index).map(|entry| self.view(entry))
    }

    fn view<'a>(&'a self, Entry { record, number, gene }: &'a Entry) -> AnnotatedGene<'a> {
        let (record, Contig { bases, .. }) = self.genome.record(*record);
        AnnotatedGene { record, gene, number: *number, bases, code: self.model.code() }
    }
}

impl AnnotatedGene<'_> {
    /// The record's name and the gene's number in it, as in `chr_12`. No other gene has it.
    pub fn id(&self) -> String {
        format!("{}_{}", self.record, self.number)
    }

    /// `+` or `-`.
    pub fn strand(&self) -> char {
        if self.gene.is_reverse { '-' } else { '+' }
    }

    /// Whether the start codon or the stop codon is lacking.
    pub fn is_partial(&self) -> bool {
        !(self.gene.has_start && self.gene.has_stop)
    }
}
