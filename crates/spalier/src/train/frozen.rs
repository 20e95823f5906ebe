//! Parameters that training leaves alone.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::Ties;
use super::parameters::{Covariances, axis_names, blocks};
use crate::{Covariance, Error, Hmm, Result};

/// The parameters that training must not change. The default freezes nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Frozen {
    blocks: Vec<&'static str>,
    /// Parts of blocks, as they were named.
    parts: Vec<(&'static str, Vec<String>)>,
    /// Parts that have been looked up in a model, by their positions in row-major order.
    entries: BTreeSet<(&'static str, usize)>,
}

impl Frozen {
    /// The blocks that can be frozen, as the model file names them. `transitions` includes `end`,
    /// and `emission` is every parameter of the family.
    pub const NAMES: [&'static str; 8] =
        ["start", "transitions", "emission", "probs", "rates", "weights", "means", "covariances"];

    /// Freezes the named blocks, or parts of them: `transitions[Low]` is a row,
    /// `transitions[Low][High]` an entry, and `end[Low]` one state's probability of stopping.
    /// States, arcs that emit and symbols go by name or by position from 0. The free entries of a distribution
    /// share what the frozen ones leave.
    ///
    /// # Errors
    /// If a block is not among [`Frozen::NAMES`].
    pub fn from_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut frozen = Self::default();
        for name in names {
            let name = name.as_ref().trim();
            let split = name.strip_suffix(']').and_then(|open| open.split_once('['));
            let block = split.map_or(name, |(block, _)| block);
            let mut known = Self::NAMES.into_iter().chain(split.map(|_| "end"));
            let Some(block) = known.find(|known| known.eq_ignore_ascii_case(block)) else {
                return Err(Error::Option(format!(
                    "cannot freeze {name:?}: the blocks are {}; \
                     a part is written as transitions[0][1] or end[0]",
                    Self::NAMES.join(", ")
                )));
            };
            match split {
                Some((_, keys)) => {
                    frozen.parts.push((block, keys.split("][").map(str::to_owned).collect()))
                }
                None => frozen.blocks.push(block),
            }
        }
        Ok(frozen)
    }

    /// Whether the whole of the named block is frozen.
    pub fn contains(&self, name: &str) -> bool {
        self.blocks.contains(&name)
    }

    /// Whether nothing is frozen.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && !self.has_parts()
    }

    /// How many of a block's `parameters` are free, leaving parts aside: all or none.
    pub fn count(&self, name: &str, parameters: usize) -> usize {
        if self.contains(name) { 0 } else { parameters }
    }

    /// Checks that `model` has every part that is named.
    ///
    /// # Errors
    /// For the first that it lacks, or that cannot be frozen alone.
    pub fn check(&self, model: &Hmm) -> Result<()> {
        self.looked_up(model, &Ties::default()).map(drop)
    }

    /// Whether the named block, or any part of it, is frozen.
    pub(crate) fn touches(&self, name: &str) -> bool {
        self.contains(name) || self.parts.iter().any(|(block, _)| *block == name)
    }

    pub(crate) fn with_start(mut self) -> Self {
        self.blocks.push("start");
        self
    }

    pub(crate) fn has_parts(&self) -> bool {
        !self.parts.is_empty() || !self.entries.is_empty()
    }

    /// Whether an entry is frozen, once [`Frozen::looked_up`].
    #[inline]
    pub(crate) fn holds(&self, name: &'static str, entry: usize) -> bool {
        self.contains(name) || self.entries.contains(&(name, entry))
    }

    /// The frozen parts among a block's `entries`, counted from the first of them.
    pub(crate) fn parts_among(
        &self,
        name: &'static str,
        Range { start, end }: Range<usize>,
    ) -> impl Iterator<Item = usize> {
        self.entries.range((name, start)..(name, end)).map(move |(_, entry)| entry - start)
    }

    /// Finds the named parts in `model`. What is frozen in one tied state is frozen in all.
    pub(crate) fn looked_up(&self, model: &Hmm, ties: &Ties) -> Result<Cow<'_, Self>> {
        if self.parts.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        let mut found = Self { parts: Vec::new(), ..self.clone() };
        for (block, keys) in &self.parts {
            found.add(model, ties, block, keys).map_err(|problem| {
                Error::Option(format!("cannot freeze {block}[{}]: {problem}", keys.join("][")))
            })?;
        }
        Ok(Cow::Owned(found))
    }

    fn add(
        &mut self,
        model: &Hmm,
        ties: &Ties,
        block: &'static str,
        keys: &[String],
    ) -> Result<(), String> {
        let is_of_chain = ["start", "end", "transitions"].contains(&block);
        let names = if is_of_chain { model.state_names() } else { model.emitter_names() };
        let chain = model.chain();
        let state = position(&keys[0], &names)?;
        let peers = ties.transitions.peers(state).into_iter();
        match (block, &keys[1..]) {
            ("start", []) => self.entries.extend([(block, state)]),
            ("end", []) if chain.end().is_none() => return Err("the model has no end".into()),
            ("end", []) => self.entries.extend(peers.map(|from| (block, from))),
            ("transitions", []) => peers.for_each(|from| {
                let arcs = chain.arcs_from(from).map(|(to, _)| (block, from * names.len() + to));
                self.entries.extend(arcs.chain([("end", from)]));
            }),
            ("transitions", [to]) => {
                let to = position(to, &names)?;
                self.entries.extend(peers.map(|from| (block, from * names.len() + to)));
            }
            ("start" | "end" | "transitions", _) | ("emission", [_, ..]) => {
                return Err(TOO_MANY.into());
            }
            (_, keys) => {
                let mut blocks = blocks(model.emission());
                blocks.retain(|(name, _)| [*name, "emission"].contains(&block));
                if blocks.is_empty() {
                    return Err(format!(
                        "the {} family has no such part",
                        model.emission().family()
                    ));
                }
                for (name, array) in blocks {
                    for state in ties.emissions.peers(state) {
                        let entries = span(model, array.shape(), state, keys)?;
                        let entries = as_one_piece(model, name, entries)?;
                        self.entries.extend(entries.map(|entry| (name, entry)));
                    }
                }
            }
        }
        Ok(())
    }
}

const TOO_MANY: &str = "there are too many indices";

/// Finds a name, or else a position from 0 unless the names are whole numbers themselves.
pub(super) fn position(key: &str, names: &[String]) -> Result<usize, String> {
    let by_position = || {
        let are_numbers = names.iter().all(|name| name.parse::<i64>().is_ok());
        key.parse().ok().filter(|&index| index < names.len() && !are_numbers)
    };
    names.iter().position(|name| name == key).or_else(by_position).ok_or_else(|| {
        let rest = if names.len() > 10 { " and more" } else { "" };
        format!("{key:?} is not among {}{rest}", names[..names.len().min(10)].join(", "))
    })
}

/// The entries of an array that begin with the index `state` and go on with `keys`.
fn span(
    model: &Hmm,
    shape: &[usize],
    state: usize,
    keys: &[String],
) -> Result<Range<usize>, String> {
    let inner = shape.get(1 + keys.len()..).ok_or(TOO_MANY)?;
    let mut index = state;
    for (axis, key) in (1..).zip(keys) {
        index = index * shape[axis] + position(key, &axis_names(model, axis, shape[axis]))?;
    }
    let size: usize = inner.iter().product();
    Ok(index * size..(index + 1) * size)
}

/// Refuses what cannot be held still on its own, and takes in the copies of a tied covariance.
fn as_one_piece(model: &Hmm, name: &str, entries: Range<usize>) -> Result<Range<usize>, String> {
    let Some(Covariances { kind, width, len, copies }) = Covariances::of(model.emission()) else {
        return Ok(entries);
    };
    let is_torn = match name {
        "means" => entries.len() < width && !kind.is_diagonal(),
        "covariances" => entries.len() < len && kind != Covariance::Diagonal,
        _ => false,
    };
    if is_torn {
        return Err("freeze all the columns of a Gaussian, or use a diagonal covariance".into());
    }
    let shared = if name == "covariances" && copies > 1 { len * copies } else { 1 };
    Ok(entries.start / shared * shared..entries.end.next_multiple_of(shared))
}
