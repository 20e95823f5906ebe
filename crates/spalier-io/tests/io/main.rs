//! Tests of reading and writing.

mod columns;
mod files;
mod support;
mod tables;
mod text;
