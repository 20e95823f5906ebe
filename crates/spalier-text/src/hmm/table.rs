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

/// Maps hashes to numbers, without collisions, so that a look-up has no branch to mispredict.
///
/// The keys fall into small buckets, and each bucket has a *pilot* that sends its keys to free slots.
/// A slot keeps 32 bits of its key, so one in four billion absent keys is taken for a present one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Table {
    pilots: Vec<u16>,
    slots: Vec<Slot>,
    /// A byte of each slot's key. These stay in cache, and spare most absent keys a wait for memory.
    marks: Vec<u8>,
}

/// A fingerprint, which is 0 in an empty slot, above a value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Slot(#[serde(with = "postcard::fixint::le")] u64);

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
    pub fn new(mut entries: Vec<(u64, u32)>) -> Self {
        entries.sort_unstable();
        entries.dedup_by_key(|entry| entry.0);
        let (mut pilots, len) = (vec![0; entries.len() / 3 + 1], entries.len() * 5 / 4 + 64);
        let (mut slots, mut is_taken, mut places) =
            (vec![Slot(0); len], vec![false; len], Vec::new());
        let bucket = |entry: &(u64, u32)| within(entry.0, entries.len() / 3 + 1);
        // The largest buckets choose first, while there is most room.
        let mut buckets: Vec<_> = entries.chunk_by(|a, b| bucket(a) == bucket(b)).collect();
        buckets.sort_by_key(|members| std::cmp::Reverse(members.len()));
        for members in buckets {
            let fits = |&pilot: &u16| {
                places.clear();
                members.iter().map(|&(key, _)| place(key, pilot, len)).all(|at| {
                    let is_free = !is_taken[at] && !places.contains(&at);
                    places.push(at);
                    is_free
                })
            };
            pilots[bucket(&members[0])] =
                (0..=u16::MAX).find(fits).expect("a fifth of the slots stay free");
            for (&(key, value), &at) in members.iter().zip(&places) {
                (slots[at], is_taken[at]) =
                    (Slot(u64::from(fingerprint(key)) << 32 | u64::from(value)), true);
            }
        }
        let marks = slots.iter().map(|slot| (slot.0 >> 32) as u8).collect();
        Self { pilots, slots, marks }
    }

    /// Whether `key` is here, and its value if so.
    #[inline(always)]
    fn find(&self, key: u64) -> (bool, u32) {
        let pilot = self.pilots[within(key, self.pilots.len())];
        let at = place(key, pilot, self.marks.len());
        let Slot(slot) = self.slots
            [std::hint::select_unpredictable(self.marks[at] == fingerprint(key) as u8, at, 0)];
        ((slot >> 32) as u32 == fingerprint(key), slot as u32)
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<u32> {
        let (is_here, value) = self.find(key);
        is_here.then_some(value)
    }

    /// The value as the bits of a float, or `otherwise`.
    #[inline(always)]
    pub fn float_or(&self, key: u64, otherwise: f32) -> f32 {
        let (is_here, value) = self.find(key);
        // By an index, because the compiler turns a choice between floats into a branch.
        std::hint::black_box(&[otherwise, f32::from_bits(value)])[usize::from(is_here)]
    }

    /// Whether it can be searched, and every value passes `check`.
    pub fn holds_only(&self, check: impl Fn(u32) -> bool) -> bool {
        !self.pilots.is_empty()
            && !self.slots.is_empty()
            && self.marks.len() == self.slots.len()
            && self.slots.iter().all(|slot| slot.0 == 0 || check(slot.0 as u32))
    }
}

#[inline]
fn fingerprint(key: u64) -> u32 {
    (key as u32).max(1)
}
