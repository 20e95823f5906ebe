//! `spalier genes`

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};
use spalier_dna::genes::{Code, GeneModel};
use spalier_dna::{AnnotatedGene, Annotation, Genome};
use spalier_io::{Input, Output};

use super::print;
use crate::data::check_output;
use crate::failure::{Failure, Result};
use crate::grid::Grid;
use crate::progress::Activity;

#[derive(Args)]
pub struct Arguments {
    /// FASTA with the records of one genome, which may be compressed; - is standard input
    genome: PathBuf,

    /// Write the genes to this file as GFF3 [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Write the genes' proteins to this file as FASTA
    #[arg(long, value_name = "FILE")]
    proteins: Option<PathBuf>,

    /// Write the genes' bases to this file as FASTA
    #[arg(long, value_name = "FILE")]
    nucleotides: Option<PathBuf>,

    /// The translation table; in 4, TGA is tryptophan [default: detected]
    #[arg(long, value_parser = table_parser())]
    table: Option<Code>,

    /// Take every record as circular [default: those whose header says so]
    #[arg(long)]
    circular: bool,

    /// Save the trained model in this file
    #[arg(long, value_name = "FILE")]
    save_model: Option<PathBuf>,

    /// Use this saved model and train none, as for short contigs
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
}

fn table_parser() -> impl TypedValueParser<Value = Code> {
    PossibleValuesParser::new(["11", "4"])
        .try_map(|number| number.parse().ok().and_then(Code::from_number).ok_or("no such table"))
}

type Writer = fn(&Annotation, &mut Output) -> spalier_io::Result<()>;

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let Arguments { genome, output, proteins, nucleotides, table, circular, save_model, model } =
        arguments;
    let named = Vec::from_iter([output, proteins, nucleotides, save_model].into_iter().flatten());
    check_distinct(&named)?;
    for path in &named {
        check_output(Some(path), model.iter().chain([genome]))?;
    }
    let is_stdout_free = !named.iter().any(|path| Output::is_stdout(path));

    let activity = Activity::new("reading");
    let model = model.as_deref().map(GeneModel::load).transpose()?;
    let genome = Genome::read(Input::open(genome)?, *circular)?;
    activity.now("finding genes");
    let found = Annotation::new(genome, model, *table)?;
    drop(activity);

    if let Some(path) = save_model {
        found.model().save(path)?;
    }
    let by_default = (is_stdout_free && !json).then_some(Path::new("-"));
    let writers: [(_, Writer); 3] = [
        (proteins.as_deref(), Annotation::write_proteins),
        (nucleotides.as_deref(), Annotation::write_nucleotides),
        (output.as_deref().or(by_default), Annotation::write_gff),
    ];
    let mut writers = Vec::from_iter(writers.iter().filter_map(|(path, by)| Some(((*path)?, by))));
    // A closed pipe ends the command, so the files come first.
    writers.sort_by_key(|(path, _)| Output::is_stdout(path));
    for (path, write) in writers {
        let mut output = Output::create(path)?;
        write(&found, &mut output)?;
        output.finish()?;
    }
    match (is_stdout_free, json, output) {
        (true, true, _) => print(to_json(&found, output.is_none())),
        (true, false, Some(_)) => print(describe(&found)),
        _ => Ok(()),
    }
}

fn check_distinct(outputs: &[&PathBuf]) -> Result {
    let identity = |path: &Path| {
        let full = || path.canonicalize().or_else(|_| std::path::absolute(path));
        (!Output::is_stdout(path)).then(|| full().unwrap_or_else(|_| path.to_owned()))
    };
    let mut seen = HashSet::new();
    outputs.iter().find(|path| !seen.insert(identity(path))).map_or(Ok(()), |path| {
        let message = format!("two outputs would go to {}", path.display());
        Err(Failure::usage(message, "give each output a file of its own"))
    })
}

fn counts(found: &Annotation) -> [(&'static str, usize); 5] {
    [
        ("records", found.genome().records().len()),
        ("bases", found.genome().length()),
        ("table", found.model().code().number().into()),
        ("genes", found.genes().len()),
        ("partial", found.genes().filter(AnnotatedGene::is_partial).count()),
    ]
}

fn describe(found: &Annotation) -> Grid {
    let mut grid = Grid::new(1);
    counts(found).into_iter().for_each(|(name, count)| grid.row(&[name], [count]));
    grid
}

fn to_json(found: &Annotation, with_calls: bool) -> Value {
    let call = |found: AnnotatedGene<'_>| {
        json!({
            "id": found.id(),
            "record": found.record,
            "start": found.gene.start,
            "end": found.gene.end,
            "strand": found.strand(),
            "score": found.gene.score,
            "has_start": found.gene.has_start,
            "has_stop": found.gene.has_stop,
        })
    };
    let mut summary = Value::from_iter(counts(found));
    if with_calls {
        summary["calls"] = found.genes().map(call).collect();
    }
    summary
}
