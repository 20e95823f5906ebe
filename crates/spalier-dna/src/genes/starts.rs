//! What marks the start of a gene: its codon, a ribosome-binding site, and the bases around it.

use super::NEAR_START_WEIGHT;
use super::code::{START_CODONS, UNKNOWN_CODON, start_index};
use super::markov::{Composition, HEXAMERS, PRIOR, Words};
use super::strands::hexamer;

/// Bases before the start that are modelled by position, enough to hold an archaeal promoter.
const UPSTREAM: usize = 45;
/// Bases after the start codon that are modelled by position.
const DOWNSTREAM: usize = 30;
/// A binding site of six bases ends this many bases before the start, or up to `SPACERS - 1` more.
const NEAREST_SITE: usize = 3;
const SPACERS: usize = 12;
/// A bound on the log-odds of a base in a site, which keeps the odds of six within `f32`.
pub(super) const SITE_LIMIT: f64 = 11.0;
/// A row has an entry for each codon, and a zero for the unknown one.
const ROW: usize = UNKNOWN_CODON as usize + 1;

/// A start: the codons of its strand, and its position.
pub(super) type Site<'a> = (&'a [u8], usize);

#[derive(Debug, Clone, PartialEq)]
pub(super) struct StartModel {
    /// Log-odds of ATG, GTG and TTG.
    pub codons: Vec<f32>,
    /// Log-odds of the last base of each triplet, for the triplets that end ever further upstream.
    pub upstream: Vec<f32>,
    /// Log-odds of each of the first codons, against codons deeper in a gene.
    pub downstream: Vec<f32>,
    /// Log-odds of each base at each place of a binding site.
    pub site: Vec<f32>,
    /// The log-probability of a site at each distance, and lastly of none.
    pub spacers: Vec<f32>,
}

impl StartModel {
    pub fn blank() -> Self {
        Self {
            codons: vec![0.0; 3],
            upstream: vec![0.0; UPSTREAM * ROW],
            downstream: vec![0.0; DOWNSTREAM / 3 * ROW],
            site: vec![0.0; 6 * 4],
            spacers: vec![0.0; SPACERS + 1],
        }
    }

    pub fn estimate(starts: &[Site<'_>], composition: &Composition) -> Self {
        let mut model = Self::blank();
        let background = [0, 1, 2].map(|order| composition.background.conditional(5, order));
        model.learn_codons(starts, &background);
        model.learn_upstream(starts, &background);
        model.learn_downstream(starts, composition);
        model.learn_site(starts, &background[0]);
        model
    }

    fn learn_codons(&mut self, starts: &[Site<'_>], background: &[Vec<f64>; 3]) {
        for (index, &codon) in START_CODONS.iter().enumerate() {
            let seen = starts.iter().filter(|(codons, at)| start_index(codons[*at]) == Some(index));
            let share = (seen.count() + 1) as f64 / (starts.len() + 3) as f64;
            let codon = usize::from(codon);
            let chance =
                background[0][codon >> 4] * background[1][codon >> 2] * background[2][codon];
            self.codons[index] = (share / chance).ln() as f32;
        }
    }

    fn learn_upstream(&mut self, starts: &[Site<'_>], background: &[Vec<f64>; 3]) {
        for (distance, row) in (3..).zip(self.upstream.chunks_mut(ROW)) {
            let words = triplets_at(starts, -distance);
            // Shrinks towards the background, tilted as the bases at this position are.
            let bases = words.conditional(2, 0);
            for (context, counts) in words.0.chunks(4).enumerate() {
                let chance = &background[2][4 * context..][..4];
                let tilted =
                    [0, 1, 2, 3].map(|base| chance[base] * bases[base] / background[0][base]);
                let (tilt, total) =
                    (tilted.iter().sum::<f64>(), f64::from(counts.iter().sum::<u32>()));
                for base in 0..4 {
                    let p =
                        (f64::from(counts[base]) + PRIOR * tilted[base] / tilt) / (total + PRIOR);
                    row[4 * context + base] = (NEAR_START_WEIGHT * (p / chance[base]).ln()) as f32;
                }
            }
        }
    }

    fn learn_downstream(&mut self, starts: &[Site<'_>], composition: &Composition) {
        let mut deep = Words::new(3);
        for (word, count) in composition.coding.iter().flat_map(|pairs| pairs.0.iter().enumerate())
        {
            deep.0[word % 64] += count;
        }
        let deep = [0, 1, 2].map(|place| deep.conditional(place, 0));
        for (index, row) in (1..).zip(self.downstream.chunks_mut(ROW)) {
            let words = triplets_at(starts, 3 * index);
            for (place, deep) in deep.iter().enumerate() {
                let here = words.conditional(place, 0);
                for (codon, odds) in row[..64].iter_mut().enumerate() {
                    let base = codon >> (4 - 2 * place) & 3;
                    *odds += (NEAR_START_WEIGHT * (here[base] / deep[base]).ln()) as f32;
                }
            }
        }
    }

    /// Fits the binding site by expectation maximisation, from a faint likeness of AGGAGG.
    fn learn_site(&mut self, starts: &[Site<'_>], background: &[f64]) {
        const ROUNDS: usize = 10;
        for (place, base) in [0, 2, 2, 0, 2, 2].into_iter().enumerate() {
            self.site[4 * place..][..4].fill(-0.5);
            self.site[4 * place + base] = 0.8;
        }
        self.spacers.fill(-((SPACERS + 1) as f32).ln());
        for _ in 0..ROUNDS {
            let scorer = self.scorer();
            let mut words = vec![0.0; HEXAMERS];
            let mut spacers = [1.0; SPACERS + 1];
            for &start in starts {
                let (seen, odds) = scorer.site_odds(start);
                let total: f32 = odds.iter().sum();
                for (spacer, odds) in odds.into_iter().enumerate() {
                    let share = f64::from(odds / total);
                    spacers[spacer] += share;
                    if let Some(&Some(word)) = seen.get(spacer) {
                        words[word] += share;
                    }
                }
            }
            let total: f64 = spacers.iter().sum();
            self.spacers = spacers.iter().map(|count| (count / total).ln() as f32).collect();
            for (place, row) in self.site.chunks_mut(4).enumerate() {
                let mut bases = [1.0; 4];
                words
                    .iter()
                    .enumerate()
                    .for_each(|(word, count)| bases[base_of(word, place)] += count);
                let total: f64 = bases.iter().sum();
                for base in 0..4 {
                    row[base] = (bases[base] / total / background[base])
                        .ln()
                        .clamp(-SITE_LIMIT, SITE_LIMIT) as f32;
                }
            }
        }
    }

    pub fn scorer(&self) -> StartScorer<'_> {
        let odds = |word| {
            (0..6).map(|place| self.site[4 * place + base_of(word, place)]).sum::<f32>().exp()
        };
        StartScorer {
            model: self,
            sites: (0..HEXAMERS).map(odds).collect(),
            spacers: std::array::from_fn(|spacer| self.spacers[spacer].exp()),
        }
    }
}

/// Counts the triplets that begin `offset` bases after each start.
fn triplets_at(starts: &[Site<'_>], offset: isize) -> Words {
    let mut words = Words::new(3);
    let seen = starts.iter().filter_map(|(codons, at)| codons.get(at.checked_add_signed(offset)?));
    seen.filter(|&&codon| codon != UNKNOWN_CODON)
        .for_each(|&codon| words.0[usize::from(codon)] += 1);
    words
}

fn base_of(hexamer: usize, place: usize) -> usize {
    hexamer >> (10 - 2 * place) & 3
}

/// A [`StartModel`] with the odds of every binding site worked out.
pub(super) struct StartScorer<'a> {
    model: &'a StartModel,
    sites: Vec<f32>,
    spacers: [f32; SPACERS + 1],
}

impl StartScorer<'_> {
    /// The log-odds that the surroundings are those of a start. What is not known counts nothing.
    pub fn surroundings(&self, (codons, at): Site<'_>) -> f32 {
        let entry = |(row, &codon): (&[f32], &u8)| row[usize::from(codon)];
        let before = codons[..at.saturating_sub(2)].iter().rev();
        let after = codons[at + 3..].iter().step_by(3);
        let upstream: f32 = self.model.upstream.chunks_exact(ROW).zip(before).map(entry).sum();
        let downstream: f32 = self.model.downstream.chunks_exact(ROW).zip(after).map(entry).sum();
        let site: f32 = self.site_odds((codons, at)).1.iter().sum();
        upstream + downstream + NEAR_START_WEIGHT as f32 * site.ln()
    }

    /// The word at each distance, and the odds that it is the site, or lastly that none is.
    fn site_odds(&self, (codons, at): Site<'_>) -> ([Option<usize>; SPACERS], [f32; SPACERS + 1]) {
        let words = std::array::from_fn(|spacer| {
            hexamer(codons, at.checked_sub(NEAREST_SITE + 6 + spacer)?)
        });
        let mut odds = self.spacers;
        for (odds, word) in odds.iter_mut().zip(words) {
            *odds *= word.map_or(1.0, |word: usize| self.sites[word]);
        }
        (words, odds)
    }
}
