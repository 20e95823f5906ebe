//! A hash table that is built once and stored as it is, so that a tagger loads without rebuilding.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The hash of `text` in one of its roles. It is part of the file format.
pub(super) fn hash(role: u64, text: &str) -> u64 {
    xxh3_64_with_seed(text.as_bytes(), role)
}

/// Spreads a sum of small multiples over all bits. It is part of the file format.
#[inline]
pub(super) fn mix(sum: u64) -> u64 {
    let product = u128::from(sum) * 0x9e37_79b9_7f4a_7c15;
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// Maps hashes to numbers. The high bits choose a slot and the low ones are kept in it, so about
/// one in a billion absent keys is taken for a present one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Table {
    slots: Vec<Slot>,
}

/// A fingerprint, which is 0 in an empty slot, above a value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Slot(#[serde(with = "postcard::fixint::le")] u64);

impl Table {
    pub fn new(mut entries: Vec<(u64, u32)>) -> Self {
        // In a fixed order, whatever map they came from.
        entries.sort_unstable();
        let mut table = Self { slots: vec![Slot(0); 2 * entries.len() + 1] };
        for (key, value) in entries {
            let free = table.find(key);
            table.slots[free] = Slot(u64::from(fingerprint(key)) << 32 | u64::from(value));
        }
        table
    }

    /// The slot of `key`, or the empty one where it would go.
    #[inline]
    fn find(&self, key: u64) -> usize {
        let mut index = ((u128::from(key) * self.slots.len() as u128) >> 64) as usize;
        while ![0, fingerprint(key)].contains(&((self.slots[index].0 >> 32) as u32)) {
            index = if index + 1 == self.slots.len() { 0 } else { index + 1 };
        }
        index
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<u32> {
        let Slot(slot) = self.slots[self.find(key)];
        (slot != 0).then_some(slot as u32)
    }

    /// Whether every search ends, and every value passes `check`.
    pub fn holds_only(&self, check: impl Fn(u32) -> bool) -> bool {
        let is_empty = |slot: &Slot| slot.0 == 0;
        self.slots.iter().any(is_empty)
            && self.slots.iter().all(|slot| is_empty(slot) || check(slot.0 as u32))
    }
}

#[inline]
fn fingerprint(key: u64) -> u32 {
    (key as u32).max(1)
}
