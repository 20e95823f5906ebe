//! Tests of the `spalier` command, run as a user runs it.

mod bad_input;
mod commands;
mod decoders;
mod docs;
mod genes;
mod genomes;
mod predictive;
mod support;
mod tagger;
mod training;
mod transitions;
