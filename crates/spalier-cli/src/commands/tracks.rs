//! `spalier decode` on FASTA and FASTQ: BED, or bedGraph.

use std::path::Path;

use spalier::Hmm;
use spalier_dna::{Segmentation, chosen_groups};
use spalier_io::Output;

use crate::failure::{Result, tell};

/// What is written, and about which labels or states.
pub struct Track {
    kind: Kind,
    chosen: Vec<usize>,
}

#[derive(PartialEq)]
enum Kind {
    Bed,
    ScoredBed,
    BedGraph,
}

impl Track {
    pub fn new(
        model: &Hmm,
        only: &[String],
        probabilities: bool,
        output: Option<&Path>,
    ) -> Result<Self> {
        let name = output.map_or(String::new(), |path| path.to_string_lossy().to_lowercase());
        let kind = match name.trim_end_matches(".gz").rsplit_once('.') {
            Some((_, "bedgraph" | "bdg" | "bg")) => Kind::BedGraph,
            _ if !probabilities => Kind::Bed,
            Some((_, "bed")) => Kind::ScoredBed,
            _ => Kind::BedGraph,
        };
        let mut chosen = chosen_groups(model, only)?;
        if kind == Kind::BedGraph && only.is_empty() && chosen.len() > 1 {
            chosen.truncate(1);
            let name = &model.groups().names[chosen[0]];
            tell(
                "note",
                &format!("these are the probabilities of {name:?}; --only chooses another"),
            );
        }
        Ok(Self { kind, chosen })
    }

    pub fn needs_path(&self) -> bool {
        self.kind != Kind::BedGraph
    }

    pub fn write<T: Copy + Eq + Into<u32>>(
        &self,
        output: &mut Output,
        segmentation: &Segmentation<'_>,
        path: &[T],
    ) -> Result {
        Ok(match self.kind {
            Kind::Bed => segmentation.write_bed(output, path, &self.chosen),
            Kind::ScoredBed => segmentation.write_scored_bed(output, path, &self.chosen),
            Kind::BedGraph => segmentation.write_bedgraph(output, &self.chosen),
        }?)
    }
}
