//! Tells tables, plain text and FASTA apart.

use crate::table::looks_like_table;
use crate::{Input, Problem, ReadOptions, Result};

/// The kinds of data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One row per step, as in CSV.
    Table,
    /// One sequence per line.
    Text,
    /// Named records of letters: FASTA or FASTQ.
    Fasta,
}

impl Format {
    /// Judges by the name's extension, and by the first lines where that says nothing.
    pub fn detect(input: &Input, options: &ReadOptions<'_>) -> Result<Self> {
        let head = input.head().trim_ascii_start();
        let third_line = head.split(|&byte| byte == b'\n').nth(2).unwrap_or_default();
        Ok(match input.extension().as_str() {
            "csv" | "tsv" | "tab" => Self::Table,
            "fa" | "fasta" | "fna" | "faa" | "fas" | "fq" | "fastq" => Self::Fasta,
            "json" | "toml" => return Err(input.error(Problem::ModelAsData)),
            _ if head.starts_with(b">") => Self::Fasta,
            _ if head.starts_with(b"@") && third_line.starts_with(b"+") => Self::Fasta,
            _ if !options.columns.is_empty() || options.by.is_some() => Self::Table,
            _ if looks_like_table(head, options) => Self::Table,
            _ => Self::Text,
        })
    }
}
