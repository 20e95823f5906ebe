//! `spalier tagger`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use spalier_io::Output;
use spalier_text::{
    Column, Corpus, Error, Format, Method, Options, ReadOptions, Tagger, WriteOptions,
};

use super::{open_output, print};
use crate::data::check_output;
use crate::failure::{Failure, Result, tell};
use crate::grid::Grid;
use crate::progress::Activity;
use crate::{describe_tagging, tagger_view, tagging_json};

#[derive(Subcommand)]
pub enum Command {
    /// Learn a tagger from tagged text
    Train(Train),
    /// Give text back with its tags filled in
    Tag(Tag),
    /// Compare a tagger's tags with those of tagged text
    Evaluate(Evaluate),
    /// Describe a tagger, with its rules if it has any
    Show {
        /// The file that `tagger train` saved
        tagger: PathBuf,
    },
}

#[derive(Args)]
pub struct Train {
    /// Save the tagger in this file
    #[arg(short, long, value_name = "TAGGER")]
    output: PathBuf,

    /// hmm, a second-order hidden Markov model, or brill, a list of rules
    #[arg(long, default_value_t)]
    method: Method,

    /// The most rules to learn [default: 2000]
    #[arg(long, value_name = "N", help_heading = "Brill's method")]
    rules: Option<usize>,

    /// How many more errors a rule must mend than it makes [default: 3]
    #[arg(long, value_name = "N", help_heading = "Brill's method")]
    min_gain: Option<u32>,

    #[command(flatten)]
    text: Text,
}

#[derive(Args)]
pub struct Tag {
    /// The file that `tagger train` saved
    tagger: PathBuf,

    /// Add each tag's posterior probability
    #[arg(long)]
    probabilities: bool,

    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    text: Text,
}

#[derive(Args)]
pub struct Evaluate {
    /// The file that `tagger train` saved
    tagger: PathBuf,

    #[command(flatten)]
    text: Text,
}

#[derive(Args)]
struct Text {
    /// Files of text, which may be compressed; - is standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,

    /// conllu, columns, slash (word/TAG), tokens (a sentence on each line, split by spaces) or text [default: recognised]
    #[arg(long, help_heading = "Reading")]
    format: Option<Format>,

    /// The column of the tags: upos, xpos or a position from 1 [default: recognised, or the one that the tagger learned]
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    tags: Option<Column>,

    /// The column of the words, from 1 [default: the first, or the one after an index]
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    words: Option<NonZeroUsize>,
}

impl Text {
    fn options(&self) -> ReadOptions {
        ReadOptions { format: self.format, tags: self.tags, words: self.words }
    }
}

pub fn run(command: &Command, json: bool) -> Result {
    match command {
        Command::Train(arguments) => train(arguments, json),
        Command::Tag(arguments) => tag(arguments, json),
        Command::Evaluate(arguments) => evaluate(arguments, json),
        Command::Show { tagger } => show(&Tagger::load(tagger)?, json),
    }
}

fn train(arguments: &Train, json: bool) -> Result {
    let Train { output, method, rules, min_gain, text } = arguments;
    check_output(Some(output), &text.paths)?;
    let activity = Activity::new("reading");
    let corpus = Corpus::read(&text.paths, &text.options())?;
    activity.now("training");
    let options = Options { method: *method, rules: *rules, min_gain: *min_gain };
    let tagger = Tagger::train(&corpus, &options).map_err(|error| match error {
        Error::Corpus(problem) => Failure::new(
            format!("{}: {problem}", text.paths[0].display()),
            "check the file, and name the column of the tags with --tags",
        ),
        other => other.into(),
    })?;
    drop(activity);
    tagger.save(output)?;
    warn_of_untagged(corpus.untagged());
    if Output::is_stdout(output) {
        return Ok(());
    }
    let (scheme, rules) = (tagger.scheme().map(|scheme| scheme.to_string()), tagger.rules());
    if json {
        return print(json!({
            "method": method.to_string(),
            "sentences": corpus.sentences(),
            "tokens": corpus.tokens(),
            "untagged": corpus.untagged(),
            "words": corpus.words().len(),
            "tags": corpus.tags(),
            "scheme": scheme,
            "rules": Vec::from_iter(rules.iter().map(ToString::to_string)),
        }));
    }
    let mut grid = Grid::new(1);
    grid.row(&["method"], [method]);
    grid.row(&["sentences"], [corpus.sentences()]);
    grid.row(&["tokens"], [corpus.tokens()]);
    grid.row(&["words"], [corpus.words().len()]);
    grid.row(&["tags"], [corpus.tags().len()]);
    scheme.iter().for_each(|scheme| grid.row(&["scheme"], [scheme]));
    if *method == Method::Brill {
        grid.row(&["rules"], [rules.len()]);
    }
    print(grid)
}

fn tag(arguments: &Tag, json: bool) -> Result {
    let Tag { tagger, probabilities, output, text } = arguments;
    check_output(output.as_deref(), text.paths.iter().chain([tagger]))?;
    let tagger = Tagger::load(tagger)?;
    let has_file = output.as_deref().is_some_and(|path| !Output::is_stdout(path));
    let writing = WriteOptions { probabilities: *probabilities, json: json && !has_file };
    let mut output = open_output(output.as_deref())?;
    let write = |piece: &str| Ok(output.write(piece)?);
    let counts = tagger.tag_files(&text.paths, &text.options(), writing, write)?;
    output.finish()?;
    if json && has_file {
        print(json!({ "sentences": counts.sentences, "tokens": counts.tokens }))?;
    }
    Ok(())
}

fn evaluate(Evaluate { tagger, text }: &Evaluate, json: bool) -> Result {
    let tagger = Tagger::load(tagger)?;
    let activity = Activity::new("tagging");
    let (evaluation, untagged) = tagger.evaluate_files(&text.paths, &text.options())?;
    drop(activity);
    warn_of_untagged(untagged);
    if json { print(tagging_json(&evaluation)) } else { print(describe_tagging(&evaluation)) }
}

fn show(tagger: &Tagger, json: bool) -> Result {
    if json { print(tagger_view::to_json(tagger)) } else { print(tagger_view::describe(tagger)) }
}

fn warn_of_untagged(words: usize) {
    if words > 0 {
        tell("warning", &format!("words whose tag is \"_\" are left out: {words}"));
    }
}
