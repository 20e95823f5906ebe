//! Tests of the taggers.

mod brill;
mod formats;
mod hmm;
