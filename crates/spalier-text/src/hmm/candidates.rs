//! The tags worth trying for a word, and their emission weights.

use super::lexicon::{Guess, total};
use super::{Counted, Settings};
use crate::corpus::Tag;
use crate::entities::{OUTSIDE, kin};

/// Tags less likely than this, given the word, are not tried.
const UNLIKELY: f32 = 3e-3;
const MOST: usize = 24;
/// What a name's weight in one part of an entity adds to each part of that type.
const KINSHIP: f32 = 0.025;

/// Lists tags with `ln P(tag | word) / P(tag)`: by Bayes' rule, the logarithm of the emission up to
/// a constant.
pub(super) fn list(
    model: &Counted,
    settings: &Settings,
    guesses: &[Guess],
    out: &mut Vec<(Tag, f32)>,
) {
    let (spelling_count, weight) = match total(guesses) {
        0 => (1.0, settings.unknown_weight),
        _ => (settings.spelling_count, settings.known_weight),
    };
    let count = |guess: &Guess| guess.count as f32 + spelling_count * guess.spelled;
    out.clear();
    out.extend(guesses.iter().map(|guess| (guess.tag, count(guess))));
    let mut least = UNLIKELY * out.iter().map(|(_, count)| count).sum::<f32>();
    if model.has_entities {
        let mut add = |tag: Tag, count: f32| match out.iter_mut().find(|(listed, _)| *listed == tag)
        {
            Some((_, sum)) => *sum += count,
            None => out.push((tag, count)),
        };
        for guess in guesses.iter().filter(|guess| guess.tag != OUTSIDE && count(guess) > least) {
            kin(guess.tag).for_each(|tag| add(tag, KINSHIP * count(guess)));
        }
        // Any word may be outside, so that some legal path always exists.
        add(OUTSIDE, 0.05 * least);
    }
    if out.len() > MOST {
        least = least.max(out.select_nth_unstable_by(MOST - 1, |a, b| b.1.total_cmp(&a.1)).1.1);
    }
    // Over hundreds of tags, even the likeliest may be unlikely.
    least = least.min(out.iter().fold(0.0, |most, (_, count)| count.max(most)));
    out.retain(|&(tag, count)| count >= least || model.has_entities && tag == OUTSIDE);
    if let [(_, only)] = &mut out[..] {
        *only = 0.0;
        return;
    }
    for (tag, count) in out {
        let bonus = if *tag == OUTSIDE { 0.0 } else { settings.eagerness };
        *count = weight * count.ln() - settings.prior_weight * model.log_priors[usize::from(*tag)]
            + bonus;
    }
}
