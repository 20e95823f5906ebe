//! What can go wrong with a corpus or a tagger.

/// The result of training, saving or loading a tagger.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A problem with a corpus, an option or a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The sentences cannot be learned from. The text gives the cause and the remedy.
    #[error("{0}")]
    Corpus(String),
    /// An option is unknown or does not apply.
    #[error("{0}")]
    Option(String),
    /// The bytes are not those of a whole tagger.
    #[error("{0}")]
    Damaged(String),
    /// A problem at some place in a file.
    #[error(transparent)]
    File(#[from] spalier_io::Error),
    /// A file that is not laid out as text to tag or to learn from.
    #[error("{place}: {fault}")]
    Format {
        /// Where it is.
        place: spalier_io::Place,
        /// What it is, with its remedy.
        fault: Box<crate::Fault>,
    },
    /// The caller asked to stop.
    #[error("cancelled")]
    Cancelled,
}

/// Fails once the caller has asked to stop.
pub(crate) fn go_on() -> Result<()> {
    spalier::Runtime::current().go_on().map_err(|_| Error::Cancelled)
}
