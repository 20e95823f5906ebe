//! A hash table that is built once and stored as it is, so that a tagger loads without rebuilding.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The hash of `text` in one of its roles. It is part of the file format.
#[inline(always)]
pub(super) fn hash(role: u64, text: &str) -> u64 {
    if text.is_empty() { mix(role) } else { xxh3_64(text.as_bytes()) ^ mix(role) }
}

/// Spreads a number over all bits, as SplitMix64 does. It is part of the file format.
#[inline(always)]
pub(super) const fn mix(number: u64) -> u64 {
    let number = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let number = (number ^ number >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ number >> 31
}

/// Maps hashes to numbers, in one or more parts. What is looked up together should share a part,
/// because tagging mostly waits for memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Table {
    /// Where each part begins among the cells, then where the last one ends.
    bounds: Vec<u32>,
    cells: Vec<Cell>,
}

/// Four pilots; or a slot: a fingerprint, which is 0 if it is empty, above a value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Cell(#[serde(with = "postcard::fixint::le")] u64);

/// A map without collisions, so that a look-up has no branch to mispredict.
///
/// The keys fall into small buckets, and each bucket has a *pilot* that sends its keys to free slots.
/// A slot keeps 32 bits of its key, so one in four billion absent keys is taken for a present one.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pilots: &'a [Cell],
    slots: &'a [Cell],
}

/// How many of a part's cells hold its pilots.
fn pilot_cells(cells: usize) -> usize {
    cells / 16 + 1
}

/// `hash` scaled down to under `len`.
#[inline(always)]
fn within(hash: u64, len: usize) -> usize {
    ((u128::from(hash) * len as u128) >> 64) as usize
}

#[inline(always)]
fn place(key: u64, pilot: u16, slots: usize) -> usize {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    within((key ^ u64::from(pilot).wrapping_mul(ODD)).wrapping_mul(ODD), slots)
}

impl Table {
    /// A table of one part.
    pub fn new(entries: Vec<(u64, u32)>) -> Self {
        Self::in_parts(vec![entries])
    }

    pub fn in_parts(parts: Vec<Vec<(u64, u32)>>) -> Self {
        let mut table = Self { bounds: vec![0], cells: Vec::new() };
        for mut entries in parts {
            entries.sort_unstable();
            entries.dedup_by_key(|entry| entry.0);
            let first = table.cells.len();
            table.cells.resize(first + entries.len() * 4 / 3 + 3, Cell(0));
            fill(&mut table.cells[first..], &entries);
            table.bounds.push(table.cells.len() as u32);
        }
        table
    }

    pub fn parts(&self) -> usize {
        self.bounds.len().saturating_sub(1)
    }

    #[inline(always)]
    pub fn part(&self, index: usize) -> Part<'_> {
        let cells = &self.cells[self.bounds[index] as usize..self.bounds[index + 1] as usize];
        let (pilots, slots) = cells.split_at(pilot_cells(cells.len()));
        Part { pilots, slots }
    }

    /// Looks in the first part.
    #[inline]
    pub fn get(&self, key: u64) -> Option<u32> {
        let (is_here, value) = self.part(0).find(key);
        is_here.then_some(value)
    }

    /// Whether it can be searched, and every value passes `check`.
    pub fn holds_only(&self, check: impl Fn(u32) -> bool) -> bool {
        let is_sound =
            |part| self.part(part).slots.iter().all(|slot| slot.0 == 0 || check(slot.0 as u32));
        self.parts() > 0
            && self.bounds.windows(2).all(|ends| ends[1].saturating_sub(ends[0]) >= 2)
            && self.bounds[self.parts()] as usize == self.cells.len()
            && (0..self.parts()).all(is_sound)
    }
}

/// Writes a part for sorted `entries`.
fn fill(cells: &mut [Cell], entries: &[(u64, u32)]) {
    let (pilots, slots) = cells.split_at_mut(pilot_cells(cells.len()));
    let (count, mut places) = (4 * pilots.len(), Vec::new());
    // The largest buckets choose first, while there is most room.
    let mut buckets: Vec<_> =
        entries.chunk_by(|a, b| within(a.0, count) == within(b.0, count)).collect();
    buckets.sort_by_key(|members| std::cmp::Reverse(members.len()));
    for members in buckets {
        let fits = |&pilot: &u16| {
            places.clear();
            members.iter().map(|&(key, _)| place(key, pilot, slots.len())).all(|at| {
                let is_free = slots[at].0 == 0 && !places.contains(&at);
                places.push(at);
                is_free
            })
        };
        let pilot = (0..=u16::MAX).find(fits).expect("a fifth of the slots stay free");
        let bucket = within(members[0].0, count);
        pilots[bucket / 4].0 |= u64::from(pilot) << (bucket % 4 * 16);
        for (&(key, value), &at) in members.iter().zip(&places) {
            slots[at] = Cell(u64::from(fingerprint(key)) << 32 | u64::from(value));
        }
    }
}

impl Part<'_> {
    /// Whether `key` is here, and its value if so.
    #[inline(always)]
    fn find(self, key: u64) -> (bool, u32) {
        let bucket = within(key, 4 * self.pilots.len());
        let pilot = (self.pilots[bucket / 4].0 >> (bucket % 4 * 16)) as u16;
        let Cell(slot) = self.slots[place(key, pilot, self.slots.len())];
        ((slot >> 32) as u32 == fingerprint(key), slot as u32)
    }

    /// The value as the bits of a float, or `otherwise`.
    #[inline(always)]
    pub fn float_or(self, key: u64, otherwise: f32) -> f32 {
        let (is_here, value) = self.find(key);
        // By an index, because the compiler turns a choice between floats into a branch.
        std::hint::black_box(&[otherwise, f32::from_bits(value)])[usize::from(is_here)]
    }

    /// Brings a small part into cache.
    #[inline(always)]
    pub fn touch(self) {
        let last = self.slots.len() - 1;
        std::hint::black_box((self.pilots[0].0, self.slots[last / 2].0, self.slots[last].0));
    }
}

#[inline]
fn fingerprint(key: u64) -> u32 {
    (key as u32).max(1)
}
