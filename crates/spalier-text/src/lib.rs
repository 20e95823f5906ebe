//! Part-of-speech and named-entity taggers.
//!
//! ```
//! use spalier_text::{Corpus, Options, Tagger};
//!
//! let mut corpus = Corpus::default();
//! corpus.push([("dogs", "NOUN"), ("bark", "VERB")])?;
//! corpus.push([("the", "DET"), ("bark", "NOUN"), ("peels", "VERB")])?;
//! let tagger = Tagger::train(&corpus, &Options::default())?;
//! let tags = tagger.tag(&["the", "dogs", "bark"]);
//! assert!(tags.iter().map(|&tag| tagger.name(tag)).eq(["DET", "NOUN", "VERB"]));
//! # Ok::<(), spalier_text::Error>(())
//! ```

mod brill;
mod corpus;
mod entities;
mod error;
mod evaluation;
mod file;
mod formats;
mod hmm;
mod split;
mod tagger;

pub use brill::Rule;
pub use corpus::{Corpus, Tag};
pub use entities::{Scheme, Span};
pub use error::{Error, Result};
pub use evaluation::{Evaluation, SpanCounts, TokenCounts};
pub use formats::{
    Column, Counts, Fault, Format, ReadOptions, Sentence, WriteOptions, read_tagged,
};
pub use tagger::{Method, Options, Tagger, each_sentence};
