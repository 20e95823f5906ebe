//! Tests of the taggers.

mod brill;
