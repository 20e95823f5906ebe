//! Blocks of parameters that training leaves alone.

use crate::{Error, Result};

/// The blocks of parameters that training must not change. The default freezes nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Frozen(Vec<&'static str>);

impl Frozen {
    /// The blocks that can be frozen, as the model file names them. `transitions` includes `end`,
    /// and `emission` is every parameter of the family.
    pub const NAMES: [&'static str; 8] =
        ["start", "transitions", "emission", "probs", "rates", "weights", "means", "covariances"];

    /// Freezes the named blocks.
    ///
    /// # Errors
    /// If a name is not among [`Frozen::NAMES`].
    pub fn from_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let known = |name: &str| {
            Self::NAMES.into_iter().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(
                || {
                    let choices = Self::NAMES.join(", ");
                    Error::Option(format!("cannot freeze {name:?}: the blocks are {choices}"))
                },
            )
        };
        names.into_iter().map(|name| known(name.as_ref().trim())).collect::<Result<_>>().map(Self)
    }

    /// Whether the named block is frozen.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(&name)
    }

    /// Whether nothing is frozen.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many of a block's `parameters` are free: all or none.
    pub fn count(&self, name: &str, parameters: usize) -> usize {
        if self.contains(name) { 0 } else { parameters }
    }
}
