//! Tests of the library through its public interface.

mod acceleration;
mod bad_input;
mod chains;
mod choosing;
mod constraints;
mod custom_family;
mod decoders;
mod degeneracy;
mod engine;
mod enumeration;
mod fitting;
mod good_turing;
mod hard_cases;
mod labels;
mod model_file;
mod published;
mod random;
mod reference;
mod sampling;
mod searches;
mod stationary;
mod stationary_start;
mod support;
mod transitions;
mod transitions_strip;
mod viterbi_training;
