//! The nucleotides and the protein of each gene, and FASTA files of them.

use spalier_io::{Output, Result};

use super::{AnnotatedGene, Annotation};
use crate::genes::Gene;
use crate::genome::letter_of;

const LINE_WIDTH: usize = 60;

impl AnnotatedGene<'_> {
    /// The bases of the coding strand, with the stop codon. Unknown ones are `N`.
    pub fn sequence(&self) -> String {
        self.coding_strand().into_iter().map(letter_of).map(char::from).collect()
    }

    /// The amino acids, without the stop. Any start codon is `M`, and an unknown codon is `X`.
    pub fn protein(&self) -> String {
        let bases = self.coding_strand();
        let (codons, _) = bases.as_chunks::<3>();
        let translate = |(index, &codon): (usize, &[u8; 3])| match index {
            0 if self.gene.has_start => 'M',
            _ => self.code.amino_acid(codon).into(),
        };
        let residues = codons.len() - usize::from(self.gene.has_stop);
        codons[..residues].iter().enumerate().map(translate).collect()
    }

    fn coding_strand(&self) -> Vec<u8> {
        let Gene { start, end, is_reverse, .. } = *self.gene;
        let length = self.bases.len();
        let past_origin = &self.bases[..end.saturating_sub(length)];
        let mut bases = [&self.bases[start..end.min(length)], past_origin].concat();
        if is_reverse {
            bases.reverse();
            // An unknown base stays above 3.
            bases.iter_mut().for_each(|base| *base ^= 3);
        }
        bases
    }
}

impl Annotation {
    /// Writes each gene's [protein](AnnotatedGene::protein) as FASTA, named by its id.
    ///
    /// # Errors
    /// If `output` cannot be written.
    pub fn write_proteins(&self, output: &mut Output) -> Result<()> {
        self.genes().try_for_each(|gene| write_record(output, &gene, &gene.protein()))
    }

    /// Writes each gene's [bases](AnnotatedGene::sequence) as FASTA, named by its id.
    ///
    /// # Errors
    /// If `output` cannot be written.
    pub fn write_nucleotides(&self, output: &mut Output) -> Result<()> {
        self.genes().try_for_each(|gene| write_record(output, &gene, &gene.sequence()))
    }
}

fn write_record(output: &mut Output, found: &AnnotatedGene<'_>, letters: &str) -> Result<()> {
    let (first, last) = (found.gene.start + 1, found.gene.end);
    let partial = if found.is_partial() { " partial" } else { "" };
    output.write(format!(">{} {first}..{last} {}{partial}\n", found.id(), found.strand()))?;
    letters.as_bytes().chunks(LINE_WIDTH).try_for_each(|line| {
        output.write(line)?;
        output.write("\n")
    })
}
