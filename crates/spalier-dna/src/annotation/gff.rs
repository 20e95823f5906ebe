//! Writes genes as GFF3, whose positions count from 1 and include the end.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use spalier_io::{Output, Result};

use super::{AnnotatedGene, Annotation};
use crate::genes::Gene;

const ESCAPED_IN_NAMES: &AsciiSet = &{
    let (mut escaped, mut allowed) = (NON_ALPHANUMERIC.remove(b'.'), b":^*$@!+_?-|".as_slice());
    while let [next, rest @ ..] = allowed {
        (escaped, allowed) = (escaped.remove(*next), rest);
    }
    escaped
};
const ESCAPED_IN_VALUES: &AsciiSet = &CONTROLS.add(b'%').add(b';').add(b'=').add(b'&').add(b',');

impl Annotation {
    /// Writes a `CDS` row for each gene. A circular record also gets a `region` row that says so,
    /// and the end of a gene across its origin is counted on past its length.
    ///
    /// # Errors
    /// If `output` cannot be written.
    pub fn write_gff(&self, output: &mut Output) -> Result<()> {
        output.write("##gff-version 3\n")?;
        let mut genes = self.genes().peekable();
        for (name, contig) in self.genome.records() {
            let seqid = utf8_percent_encode(name, ESCAPED_IN_NAMES).to_string();
            let length = contig.bases.len();
            output.write(format!("##sequence-region {seqid} 1 {length}\n"))?;
            if contig.is_circular {
                // The bare name could be the id of a gene in another record.
                let id = format!("{}:1..{length}", utf8_percent_encode(name, ESCAPED_IN_VALUES));
                output.write(format!(
                    "{seqid}\tspalier\tregion\t1\t{length}\t.\t+\t.\tID={id};Is_circular=true\n"
                ))?;
            }
            while let Some(gene) = genes.next_if(|gene| gene.record == name) {
                output.write(row(&seqid, &gene))?;
            }
        }
        Ok(())
    }
}

fn row(seqid: &str, found: &AnnotatedGene<'_>) -> String {
    let Gene { start, end, is_reverse, has_start, has_stop, score } = *found.gene;
    let (first, strand, table) = (start + 1, found.strand(), found.code.number());
    let mut row = format!(
        "{seqid}\tspalier\tCDS\t{first}\t{end}\t{score:.1}\t{strand}\t0\tID={};transl_table={table}",
        utf8_percent_encode(&found.id(), ESCAPED_IN_VALUES)
    );
    // NCBI's marks, which name the lower and the upper end on either strand.
    let (has_lower, has_upper) =
        if is_reverse { (has_stop, has_start) } else { (has_start, has_stop) };
    if found.is_partial() {
        row += ";partial=true";
    }
    if !has_lower {
        row += &format!(";start_range=.,{first}");
    }
    if !has_upper {
        row += &format!(";end_range={end},.");
    }
    row + "\n"
}
