//! `P(tag | spelling)`: a log-linear model over [clues](super::clues), learned from rare words,
//! which are the most like unknown ones.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::clues;
use super::lexicon::{Guess, Vocabulary, total};
use super::table::{Table, mix};
use crate::corpus::Tag;

/// Of a larger tag set, unknown words get only the commonest tags among rare words.
const MOST_TAGS: usize = 256;
/// Tags less likely than this, beside the likeliest, are not guessed.
const UNLIKELY: f32 = 1e-3;
/// A word is rare if it was seen at most this often.
const RARE: u32 = 20;
/// A rare word seen n times counts as n to this power.
const DAMPING: f32 = 0.4;
const EPOCHS: u64 = 6;
const RATE: f32 = 0.7;
const PENALTY: f32 = 0.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Spelling {
    tags: Vec<Tag>,
    /// Each clue's row of `weights`, which has one for each of `tags`.
    rows: Table,
    weights: Vec<f32>,
}

struct Example {
    clues: Vec<(u32, f32)>,
    /// Positions among the model's tags, and their shares.
    shares: Vec<(usize, f32)>,
}

impl Spelling {
    pub fn learn(words: &[&str], lists: &[Vec<Guess>], known: &Vocabulary, tags: usize) -> Self {
        let rare = RARE.max(lists.iter().map(|list| total(list)).min().unwrap_or(0));
        let rare: Vec<_> =
            words.iter().zip(lists).filter(|(_, list)| total(list) <= rare).collect();
        let mut uses = vec![0; tags];
        rare.iter().flat_map(|(_, list)| *list).for_each(|guess| uses[usize::from(guess.tag)] += 1);
        let mut open: Vec<Tag> =
            (0..tags as Tag).filter(|&tag| uses[usize::from(tag)] > 0).collect();
        open.sort_by_key(|&tag| std::cmp::Reverse(uses[usize::from(tag)]));
        open.truncate(MOST_TAGS);

        // A clue gets a row once a second word has it.
        let (mut rows, mut count) = (HashMap::<u64, Option<u32>>::default(), 0);
        let clues_of = |(word, _): &(&&str, _)| {
            let mut found = Vec::new();
            clues::find(word, &word.to_lowercase(), known, &mut |clue, strength| {
                found.push((clue, strength))
            });
            for &(clue, _) in &found {
                match rows.entry(clue) {
                    Entry::Vacant(first) => _ = first.insert(None),
                    Entry::Occupied(mut second) if second.get().is_none() => {
                        second.insert(Some(count));
                        count += 1;
                    }
                    Entry::Occupied(_) => {}
                }
            }
            found
        };
        let found: Vec<Vec<(u64, f32)>> = rare.iter().map(clues_of).collect();
        let example = |(found, (_, list)): (Vec<(u64, f32)>, &(_, &Vec<Guess>))| {
            let weight = (total(list) as f32).powf(DAMPING - 1.0);
            let share = |guess: &Guess| {
                Some((open.iter().position(|&tag| tag == guess.tag)?, guess.count as f32 * weight))
            };
            Example {
                clues: found
                    .into_iter()
                    .filter_map(|(clue, strength)| Some((rows[&clue]?, strength)))
                    .collect(),
                shares: list.iter().filter_map(share).collect(),
            }
        };
        let examples = found.into_iter().zip(&rare).map(example).collect();
        let weights = descend(examples, count as usize, open.len());
        let rows =
            Table::new(rows.into_iter().filter_map(|(clue, row)| Some((clue, row?))).collect());
        Self { tags: open, rows, weights }
    }

    /// Writes the likely tags of `word` to `guesses`. `lower` is the word in lower case.
    pub fn guess(&self, word: &str, lower: &str, known: &Vocabulary, guesses: &mut Vec<Guess>) {
        let scores = &mut [0.0; MOST_TAGS][..self.tags.len()];
        clues::find(word, lower, known, &mut |clue, strength| {
            if let Some(row) = self.rows.get(clue) {
                add_row(scores, &self.weights, row, strength);
            }
        });
        let top = scores.iter().copied().fold(f32::MIN, f32::max);
        let likely =
            self.tags.iter().zip(scores).filter(|(_, score)| **score - top >= UNLIKELY.ln());
        guesses.clear();
        guesses.extend(likely.map(|(&tag, score)| Guess {
            tag,
            count: 0,
            spelled: (*score - top).exp(),
        }));
        let sum: f32 = guesses.iter().map(|guess| guess.spelled).sum();
        guesses.iter_mut().for_each(|guess| guess.spelled /= sum);
    }

    pub fn is_consistent(&self, tags: usize) -> bool {
        (1..=MOST_TAGS).contains(&self.tags.len())
            && self.tags.iter().all(|&tag| usize::from(tag) < tags)
            && self.rows.holds_only(|row| (row as usize) < self.weights.len() / self.tags.len())
            && self.weights.iter().all(|weight| weight.abs() < 1e6)
    }
}

fn add_row(scores: &mut [f32], weights: &[f32], row: u32, strength: f32) {
    let row = &weights[row as usize * scores.len()..];
    scores.iter_mut().zip(row).for_each(|(score, weight)| *score += strength * weight);
}

/// Stochastic gradient descent on the log-loss, with a penalty on the squares of the weights.
fn descend(mut examples: Vec<Example>, rows: usize, width: usize) -> Vec<f32> {
    let (mut weights, mut uses) = (vec![0.0; rows * width], vec![0.0_f32; rows]);
    examples
        .iter()
        .flat_map(|example| &example.clues)
        .for_each(|&(row, _)| uses[row as usize] += 1.0);
    // Each row's own step shrinks with the gradients that it has seen, as in Adagrad.
    let (mut squares, mut errors) = (vec![1.0_f32; rows], vec![0.0_f32; width]);

    for epoch in 0..EPOCHS {
        for index in 1..examples.len() {
            examples.swap(index, (mix(epoch << 40 | index as u64) >> 32) as usize % (index + 1));
        }
        let rate = RATE * (1.0 - epoch as f32 / EPOCHS as f32);
        for Example { clues, shares } in &examples {
            errors.fill(0.0);
            clues.iter().for_each(|&(row, strength)| add_row(&mut errors, &weights, row, strength));
            let top = errors.iter().copied().fold(f32::MIN, f32::max);
            errors.iter_mut().for_each(|score| *score = (*score - top).max(-30.0).exp());
            let scale =
                shares.iter().map(|share| share.1).sum::<f32>() / errors.iter().sum::<f32>();
            errors.iter_mut().for_each(|error| *error *= scale);
            shares.iter().for_each(|&(tag, share)| errors[tag] -= share);
            let square: f32 = errors.iter().map(|error| error * error).sum();
            for &(row, strength) in clues {
                let row = row as usize;
                squares[row] += square * strength * strength;
                let step = rate / squares[row].sqrt();
                let (kept, step) = (1.0 - step * PENALTY / uses[row], step * strength);
                for (weight, error) in weights[row * width..].iter_mut().zip(&errors) {
                    *weight = kept * *weight - step * error;
                }
            }
        }
    }
    weights
}
