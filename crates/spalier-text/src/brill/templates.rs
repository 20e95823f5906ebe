//! The forms that rules can take.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::text::Feature::{self, *};
use super::text::{ABSENT, Row};
use crate::corpus;

/// A feature of one token, or of any of several, at these distances from the token to change.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub feature: Feature,
    pub first: isize,
    pub last: isize,
}

impl Slot {
    pub fn offsets(self) -> Range<isize> {
        self.first..self.last + 1
    }

    pub fn read(self, rows: &[Row], token: usize, offset: isize) -> u32 {
        rows[token.wrapping_add_signed(offset)][self.feature]
    }
}

const fn any(feature: Feature, first: isize, last: isize) -> Slot {
    Slot { feature, first, last }
}

const fn at(feature: Feature, offset: isize) -> Slot {
    any(feature, offset, offset)
}

const fn own(feature: Feature) -> Slot {
    at(feature, 0)
}

/// Up to three slots. Rules are indexed by the first, which alone may span several tokens.
pub(super) type Template = &'static [Slot];

/// Of rules that gain the same, the one whose template comes first is learned. Files hold
/// positions in this list.
pub(super) const TEMPLATES: &[Template] = &[
    &[at(Tag, -1), own(Rival)],
    &[at(Tag, 1), own(Rival)],
    &[at(Tag, -1)],
    &[at(Tag, 1)],
    &[own(LowerTag), own(Rival)],
    &[own(Suffix2), own(Rival)],
    &[own(Suffix3), own(Rival)],
    &[own(Suffix4), own(Rival)],
    &[own(Prefix3), own(Rival)],
    &[own(Word), at(Tag, -1)],
    &[own(Word), at(Tag, 1)],
    &[at(Word, -1), own(Rival)],
    &[at(Word, 1), own(Rival)],
    &[at(Word, -1), own(Shape)],
    &[at(Word, 1), own(Shape)],
    &[at(Tag, -1), at(Tag, 1)],
    &[at(Tag, -1), at(Tag, -2)],
    &[at(Tag, 1), at(Tag, 2)],
    &[at(Tag, -1), own(Shape)],
    &[at(Tag, 1), own(Shape)],
    &[own(LowerTag), at(Tag, -1)],
    &[own(LowerTag), at(Tag, 1)],
    &[own(Suffix2), at(Tag, -1)],
    &[own(Suffix3), at(Tag, -1)],
    &[own(Suffix2), at(Tag, 1)],
    &[any(Tag, -2, -1), own(Rival)],
    &[any(Tag, 1, 2), own(Rival)],
    &[any(Tag, -3, -1), own(Rival)],
    &[any(Word, -3, -1), own(Rival)],
    &[own(Word), at(Word, -1)],
    &[own(Word), at(Word, 1)],
    &[own(Word), at(Tag, 2)],
    &[at(Tag, -1), at(Tag, 1), own(Rival)],
    &[at(Tag, -1), at(Tag, -2), own(Rival)],
    &[at(Tag, 1), at(Tag, 2), own(Rival)],
    &[at(Tag, -1), own(Shape), own(Rival)],
    &[at(Tag, 1), own(Shape), own(Rival)],
    &[at(Tag, -1), own(Shape), at(Shape, 1)],
    &[own(Suffix1), at(Tag, -1), own(Rival)],
    &[own(Word), at(Tag, -1), at(Tag, 1)],
    &[own(Word), at(Tag, 1), at(Tag, 2)],
];

/// The tokens that a rule of some template changes: their tag, and the value in each slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Context(pub [u32; 4]);

impl Context {
    pub fn tag(self) -> u32 {
        self.0[0]
    }

    pub fn values(&self) -> &[u32] {
        &self.0[1..]
    }

    /// Calls `visit` once with each context of this template that `token` is in.
    pub fn each(template: Template, rows: &[Row], token: usize, mut visit: impl FnMut(Self)) {
        let mut context = [rows[token][Tag], 0, 0, 0];
        for (value, slot) in context[2..].iter_mut().zip(&template[1..]) {
            *value = slot.read(rows, token, slot.first);
        }
        let slot = template[0];
        for offset in slot.offsets() {
            context[1] = slot.read(rows, token, offset);
            let is_repeat = (slot.first..offset).any(|at| slot.read(rows, token, at) == context[1]);
            if !is_repeat && !context.contains(&ABSENT) {
                visit(Self(context));
            }
        }
    }
}

/// A rule in numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Change {
    pub template: usize,
    pub context: Context,
    pub to: corpus::Tag,
    pub mended: u32,
    pub made: u32,
}

impl Change {
    /// Each slot with the value that it must hold.
    pub fn conditions(&self) -> impl Iterator<Item = (Slot, u32)> + '_ {
        TEMPLATES[self.template].iter().copied().zip(self.context.values().iter().copied())
    }

    pub fn applies(&self, rows: &[Row], token: usize) -> bool {
        rows[token][Tag] == self.context.tag()
            && self.conditions().all(|(slot, value)| {
                slot.offsets().any(|offset| slot.read(rows, token, offset) == value)
            })
    }
}
