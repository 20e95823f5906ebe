//! The options that name data files and say how to read them.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use spalier::EmitOn;
use spalier_dna::{Assembly, BACKGROUND};
use spalier_io::columns::Target;
use spalier_io::{Dataset, Decimal, Format, Input, Missing, ReadOptions, Table};

use crate::failure::{Failure, Result};

#[derive(Args)]
pub struct DataArguments {
    /// CSV, TSV, plain text, FASTA or FASTQ files, compressed or not; - is standard input
    #[arg(required = true, value_name = "DATA")]
    pub paths: Vec<PathBuf>,

    /// The columns to observe, by name or position [default: the model's, or the only candidate]
    #[arg(long, value_delimiter = ',', value_name = "A,B", help_heading = "Data")]
    columns: Vec<String>,

    /// The column of ids that tells sequences apart
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    by: Option<String>,

    /// A further spelling of a missing value; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Data")]
    missing: Vec<String>,

    /// The decimal mark [default: judged from the numbers]
    #[arg(long, value_name = "MARK", help_heading = "Data")]
    decimal: Option<DecimalName>,

    /// Whether a table has a header: yes or no [default: judged from its rows]
    #[arg(long, value_name = "YES|NO", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, help_heading = "Data")]
    header: Option<bool>,

    /// The kind of file [default: judged from its name and first lines]
    #[arg(long, help_heading = "Data")]
    format: Option<FormatName>,
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalName {
    Point,
    Comma,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Table,
    Text,
    #[value(alias = "fastq")]
    Fasta,
}

/// Where data came from, which decides the form of the results.
pub enum Source {
    Tables(Vec<Table>),
    Text,
    Fasta,
    Pieces(Assembly),
}

/// What becomes of FASTA and FASTQ records.
#[derive(Clone, Copy)]
enum Records<'a> {
    Whole,
    Cut,
    /// Cut, and any labels are a BED file. Bases outside its intervals get this state.
    Annotated {
        uncovered: Option<&'a str>,
    },
}

impl DataArguments {
    pub fn read(&self, target: Target<'_>) -> Result<(Dataset, Source)> {
        self.read_with(self.options(target, None), Records::Whole)
    }

    /// Cuts the records of FASTA and FASTQ at their gaps.
    pub fn read_pieces(&self, target: Target<'_>) -> Result<(Dataset, Source)> {
        self.read_with(self.options(target, None), Records::Cut)
    }

    pub fn read_labelled(
        &self,
        target: Target<'_>,
        labels: Option<&str>,
        uncovered: Option<&str>,
        weights: Option<&str>,
        emit_on: EmitOn,
    ) -> Result<(Dataset, Source)> {
        let states_left = emit_on == EmitOn::Transitions;
        let options = ReadOptions { states_left, weights, ..self.options(target, labels) };
        let state = Some(uncovered.unwrap_or(BACKGROUND)).filter(|&name| name != "unknown");
        let (dataset, source) = self.read_with(options, Records::Annotated { uncovered: state })?;
        if uncovered.is_some() && !matches!(source, Source::Pieces(_)) {
            return Err(Failure::usage("--uncovered applies to FASTA and FASTQ", "leave it out"));
        }
        Ok((dataset, source))
    }

    /// Reads labels that are to be compared with a model's states, whatever they are called.
    pub fn read_with_truth(&self, target: Target<'_>, labels: &str) -> Result<Dataset> {
        let options = ReadOptions { free_labels: true, ..self.options(target, Some(labels)) };
        Ok(self.read_with(options, Records::Whole)?.0)
    }

    fn options<'a>(&'a self, target: Target<'a>, labels: Option<&'a str>) -> ReadOptions<'a> {
        ReadOptions {
            target,
            free_labels: false,
            columns: &self.columns,
            by: self.by.as_deref(),
            labels,
            header: self.header,
            states_left: false,
            weights: None,
            missing: Missing::declared(self.missing.clone()),
            decimal: self.decimal.map(|name| match name {
                DecimalName::Point => Decimal::Point,
                DecimalName::Comma => Decimal::Comma,
            }),
        }
    }

    fn read_with(
        &self,
        options: ReadOptions<'_>,
        records: Records<'_>,
    ) -> Result<(Dataset, Source)> {
        let ReadOptions { target, labels, weights, .. } = options;
        let first = Input::open(&self.paths[0])?;
        let format = self.format_of(&first, &options)?;
        let is_bed = format == Format::Fasta && matches!(records, Records::Annotated { .. });
        let label_column = labels.filter(|_| !is_bed);
        if format != Format::Table
            && (!self.columns.is_empty() || options.by.or(label_column).or(weights).is_some())
        {
            let message = format!("{} is not a table, so it has no columns", first.name());
            return Err(Failure::usage(
                message,
                "leave out the options that name columns, or pass --format table",
            ));
        }
        // Opened one at a time: there may be more files than the system lets us hold open.
        let others = self.paths[1..].iter().map(|path| {
            let input = Input::open(path)?;
            if self.format_of(&input, &options)? != format {
                return Err(input.error(spalier_io::Problem::DifferentFormat));
            }
            Ok(input)
        });
        let inputs = std::iter::once(Ok(first)).chain(others);
        Ok(match format {
            Format::Table => {
                let (dataset, tables) = spalier_io::read_tables(inputs, &options)?;
                (dataset, Source::Tables(tables))
            }
            Format::Text => (spalier_io::read_text(inputs, &options)?, Source::Text),
            Format::Fasta if matches!(records, Records::Whole) => {
                (spalier_dna::read_fasta(inputs, target)?, Source::Fasta)
            }
            Format::Fasta => {
                let bed = labels.map(|path| Input::open(Path::new(path))).transpose()?;
                let (mut dataset, assembly) = spalier_dna::read_assembly(inputs, target)?;
                if let (Some(bed), Records::Annotated { uncovered }) = (bed, records) {
                    let model = if let Target::Model(model) = target { Some(model) } else { None };
                    let genome = (&dataset, &assembly);
                    dataset.labels =
                        Some(spalier_dna::read_annotation(bed, genome, uncovered, model)?);
                }
                (dataset, Source::Pieces(assembly))
            }
        })
    }

    fn format_of(&self, input: &Input, options: &ReadOptions<'_>) -> spalier_io::Result<Format> {
        match self.format {
            Some(FormatName::Table) => Ok(Format::Table),
            Some(FormatName::Text) => Ok(Format::Text),
            Some(FormatName::Fasta) => Ok(Format::Fasta),
            None => Format::detect(input, options),
        }
    }
}

/// Fails early if `output` cannot be written, or would replace one of `inputs`.
pub fn check_output<'a>(
    output: Option<&Path>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result {
    let Some(output) = output else { return Ok(()) };
    if let Ok(replaced) = output.canonicalize()
        && replaced.is_file()
        && inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == replaced))
    {
        let message = format!("{} is an input, and the output would replace it", output.display());
        return Err(Failure::usage(message, "give the output another name"));
    }
    Ok(spalier_io::Output::check(output)?)
}
