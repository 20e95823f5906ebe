//! What the spelling of a word gives away. These hashes are part of the file format.

use super::lexicon::{Guess, Vocabulary, total};
use super::table::{hash, mix};

const LONGEST_SUFFIX: usize = 5;
const LONGEST_CAPITAL_SUFFIX: usize = 3;
/// The most letters by which a word may be longer than its stem.
const LONGEST_ENDING: usize = 4;
const LONGEST_PREFIX: usize = 4;
/// The fewest letters of a known word that is found inside an unknown one.
const SHORTEST_STEM: usize = 3;
const LONGEST_STEM: usize = 20;

#[derive(Clone, Copy)]
enum Clue {
    Always = 10,
    Suffix,
    CapitalSuffix,
    Prefix,
    Shape,
    Length,
    Variant,
    Stem,
    Ending,
    Head,
    Middle,
}

/// Calls `note` with the hash and the strength of each clue. `lower` is `word` in lower case.
pub(super) fn find(word: &str, lower: &str, known: &Vocabulary, note: &mut impl FnMut(u64, f32)) {
    let of = |clue: Clue, text: &str| hash(clue as u64, text);
    let is_capital = word.starts_with(char::is_uppercase);
    let starts = || lower.char_indices().map(|(start, _)| start).skip(1);
    note(of(Clue::Always, ""), 1.0);
    for (letters, start) in
        (1..=LONGEST_SUFFIX).zip(lower.char_indices().rev().map(|(start, _)| start))
    {
        note(of(Clue::Suffix, &lower[start..]), 1.0);
        if letters <= LONGEST_CAPITAL_SUFFIX {
            note(of(Clue::CapitalSuffix, &lower[start..]) ^ u64::from(is_capital), 1.0);
        }
    }
    for end in starts().take(LONGEST_PREFIX) {
        note(of(Clue::Prefix, &lower[..end]), 1.0);
    }
    let (shape, kinds) = shape(word);
    note(mix(shape ^ Clue::Shape as u64), 1.0);
    for kind in (0..8).filter(|kind| kinds >> kind & 1 == 1) {
        note(mix(of(Clue::Shape, "") + kind), 1.0);
    }
    note(
        mix(of(Clue::Length, "")
            + 2 * lower.chars().take(12).count() as u64
            + u64::from(is_capital)),
        1.0,
    );
    for (start, end) in starts().zip(starts().skip(3)).take(LONGEST_STEM) {
        note(of(Clue::Middle, &lower[start..end]), 0.5);
    }

    // The tags of related words.
    let mut relate = |context: u64, guesses: &[Guess], strength: f32| {
        let (all, context) =
            (total(guesses) as f32, context.wrapping_add(u64::from(is_capital) << 20));
        note(mix(context), strength * 0.5);
        for guess in guesses.iter().take(3).filter(|guess| guess.count > 0) {
            let share = guess.count as f32 / (all + 0.5);
            note(mix(context.wrapping_add(1 + u64::from(guess.tag))), strength * share);
        }
    };
    let mut letters = lower.chars();
    let capitalised: String =
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    for (kind, variant) in
        [("lower", lower), ("capital", &capitalised), ("upper", &word.to_uppercase())]
    {
        if let Some((_, guesses)) = known.get(variant).filter(|_| variant != word) {
            relate(of(Clue::Variant, kind), guesses, 2.0);
        }
    }
    let like_word = if is_capital { &capitalised } else { lower };
    let ends = || like_word.char_indices().rev().map(|(end, _)| end);
    let is_long = |part: &&str| part.chars().nth(SHORTEST_STEM - 1).is_some();
    let mut stems = ends().take(LONGEST_ENDING).map(|end| &like_word[..end]).filter(is_long);
    if let Some((stem, (_, guesses))) = stems.find_map(|stem| Some((stem, known.get(stem)?))) {
        relate(of(Clue::Stem, ""), guesses, 1.0);
        relate(of(Clue::Ending, &like_word[stem.len()..]), guesses, 1.0);
    }
    // The last part of a compound.
    let first = lower.char_indices().rev().nth(LONGEST_STEM).map_or(0, |(start, _)| start);
    let mut heads =
        starts().filter(|&start| start >= first).map(|start| &lower[start..]).filter(is_long);
    if let Some((head, (_, guesses))) = heads.find_map(|head| Some((head, known.get(head)?))) {
        relate(of(Clue::Head, if head.len() > 4 { "long" } else { "short" }), guesses, 1.0);
    }
}

/// A hash of the word's first runs of capitals, small letters, digits and single other signs, and a
/// bit for each kind of character that it holds.
fn shape(word: &str) -> (u64, u8) {
    let (mut shape, mut kinds, mut runs, mut last) = (0_u64, 0, 0, None);
    for (index, letter) in word.chars().enumerate() {
        let (sign, kind) = match letter {
            _ if letter.is_uppercase() => ('X', u8::from(index > 0)),
            _ if letter.is_alphabetic() => ('x', 2),
            _ if letter.is_numeric() => ('0', 3),
            '-' => (letter, 4),
            '.' => (letter, 5),
            _ if letter.is_ascii() => (letter, 6),
            // One sign for all of a block, such as emoji.
            _ => (char::from_u32(u32::from(letter) & !0x7ff | 0x80).unwrap_or(letter), 7),
        };
        kinds |= 1 << kind;
        if last.replace(sign) != Some(sign) && runs < 6 {
            (shape, runs) = (mix(shape.wrapping_add(sign.into())), runs + 1);
        }
    }
    (shape, kinds)
}
