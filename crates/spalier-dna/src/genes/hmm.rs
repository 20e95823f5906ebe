//! Finds the first genes by Viterbi training of a hidden Markov model.
//!
//! There is one state between genes. Each strand has a state for the base that completes a gene's
//! first codon, one for the base that completes its last, and a cycle of three per coding class.
//! The symbol at each step is the last four bases, which makes emissions of order three.

use spalier::ndarray::Array2;
use spalier::{Categorical, Chain, Hmm, Sequences};

use super::chain::Spacing;
use super::code::{UNKNOWN_CODON, mirror_word, start_index};
use super::frames::{Call, Frame, SHORTEST_GENE};
use super::markov::{CLASSES, Composition};
use super::strands::Strands;
use super::{Code, Gene, GeneError};

const ORDER: usize = 3;
const WORDS: usize = 4 << (2 * ORDER);
const BETWEEN: usize = 0;
const PER_STRAND: usize = 2 + 3 * CLASSES;
const STATES: usize = 1 + 2 * PER_STRAND;
/// The chance per base that a gene opens, and per codon that it closes.
const SWITCH: f64 = 1.0 / 300.0;

fn opening(is_reverse: bool) -> usize {
    1 + usize::from(is_reverse) * PER_STRAND
}

fn closing(is_reverse: bool) -> usize {
    opening(is_reverse) + 1
}

fn coding(is_reverse: bool, class: usize, phase: usize) -> usize {
    opening(is_reverse) + 2 + 3 * class + phase
}

/// Pieces of sequence, and the same as symbols.
pub(super) struct Sample<'a> {
    pieces: &'a [Strands],
    symbols: Sequences<'static>,
}

/// The genes on the best path of a model.
pub(super) struct Parse {
    pub code: Code,
    pub calls: Vec<Vec<Call>>,
    pub log_probability: f64,
}

impl<'a> Sample<'a> {
    pub fn new(pieces: &'a [Strands]) -> Result<Self, GeneError> {
        let mut symbols: Vec<u32> = Vec::new();
        for piece in pieces {
            symbols.extend([u32::MAX; ORDER]);
            symbols.extend(piece.strand(false)[..piece.len() - 2].windows(2).map(|two| {
                let is_known = two[0] | two[1] < UNKNOWN_CODON;
                if is_known { u32::from(two[0]) << 2 | u32::from(two[1] & 3) } else { u32::MAX }
            }));
        }
        let symbols = Sequences::symbols(symbols)?.with_lengths(pieces.iter().map(Strands::len))?;
        Ok(Self { pieces, symbols })
    }

    /// One round of training from long open frames. Some of those are only the other strand of
    /// a gene, so they train a single class, in which the true ones outvote them.
    pub fn first_parse(&self, code: Code) -> Result<Parse, GeneError> {
        let seeds: Vec<_> = self.pieces.iter().map(|piece| long_frames(piece, code)).collect();
        let mut parse = self.parse(code, &seeds)?;
        split_classes(self.pieces, &mut parse.calls);
        Ok(parse)
    }

    /// One round of training: estimates a model from `calls`, and follows its best path.
    pub fn parse(&self, code: Code, calls: &[Vec<Call>]) -> Result<Parse, GeneError> {
        let model = model(code, &Composition::count(self.pieces, calls))?;
        let mut path = vec![0_u8; self.symbols.steps()];
        let log_probability = model.viterbi_into(&self.symbols, &mut path)?.iter().sum();
        let calls = self.symbols.ranges().map(|steps| genes_on(&path[steps])).collect();
        Ok(Parse { code, calls, log_probability })
    }
}

/// The chain of open frames that most exceeds the length that chance often gives.
fn long_frames(piece: &Strands, code: Code) -> Vec<Call> {
    let by_chance = 450.min(piece.len() * 2 / 3);
    let mut calls = Vec::new();
    for frame in Frame::all() {
        frame.for_each_open(piece, code, |open| {
            let codons = piece.strand(open.is_reverse);
            let can_begin = |&at: &usize| open.reaches_edge() || start_index(codons[at]).is_some();
            let from = open.span.clone().step_by(3).find(can_begin);
            if let Some(from) = from.filter(|from| open.span.end - from > by_chance) {
                let excess = (open.span.end - from - by_chance) as f64;
                calls.push(Call { gene: open.gene(piece, from, false, excess), class: 0 });
            }
        });
    }
    Spacing::neutral().best_chain(calls)
}

/// Gives each further class a fifth of the genes, from those poorest in G and C upwards.
fn split_classes(pieces: &[Strands], calls: &mut [Vec<Call>]) {
    let mut ranked = Vec::new();
    for (piece, calls) in pieces.iter().zip(calls) {
        for call in calls {
            let codons = &piece.strand(false)[call.gene.start..call.gene.end];
            let strong = codons.iter().filter(|&&codon| matches!(codon >> 4, 1 | 2)).count();
            ranked.push((strong as f64 / codons.len() as f64, call));
        }
    }
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let count = ranked.len();
    for (rank, (_, call)) in ranked.into_iter().enumerate() {
        call.class = (CLASSES - 1).saturating_sub(5 * rank / count);
    }
}

fn model(code: Code, composition: &Composition) -> spalier::Result<Hmm> {
    let mut weights = vec![Vec::new(); STATES];
    weights[BETWEEN] = composition.background.conditional(5, ORDER);
    let mut arcs = vec![(BETWEEN, BETWEEN, 1.0 - 2.0 * SWITCH)];
    for is_reverse in [false, true] {
        let codon =
            |word: usize| (if is_reverse { mirror_word(word % 64, 3) } else { word % 64 }) as u8;
        let only = |allows: &dyn Fn(u8) -> bool| -> Vec<f64> {
            (0..WORDS).map(|word| f64::from(u8::from(allows(codon(word))))).collect()
        };
        let starts = only(&|codon| start_index(codon).is_some());
        let stops = only(&|codon| code.is_stop(codon));
        let (open, close) = (opening(is_reverse), closing(is_reverse));
        arcs.extend([(BETWEEN, open, SWITCH), (close, BETWEEN, 1.0)]);
        for (class, pairs) in composition.coding.iter().enumerate() {
            let pairs = if is_reverse { pairs.mirrored() } else { pairs.clone() };
            let cycle = [0, 1, 2].map(|phase| coding(is_reverse, class, phase));
            for (phase, state) in cycle.into_iter().enumerate() {
                weights[state] = pairs.conditional(3 + phase, ORDER);
            }
            weights[cycle[2]]
                .iter_mut()
                .zip(&stops)
                .for_each(|(weight, stop)| *weight *= 1.0 - stop);
            arcs.extend([
                (open, cycle[0], composition.class_shares[class]),
                (cycle[0], cycle[1], 1.0),
                (cycle[1], cycle[2], 1.0 - SWITCH),
                (cycle[1], close, SWITCH),
                (cycle[2], cycle[0], 1.0),
            ]);
        }
        (weights[open], weights[close]) =
            if is_reverse { (stops, starts) } else { (starts, stops) };
    }
    // Every context gets the same share of a row, which no path can gain from. What a state
    // forbids goes to a last symbol that never occurs.
    let contexts = (WORDS / 4) as f64;
    let probs = Array2::from_shape_fn((STATES, WORDS + 1), |(state, word)| {
        let unused = || (contexts - weights[state].iter().sum::<f64>()).max(0.0);
        weights[state].get(word).copied().unwrap_or_else(unused) / contexts
    });
    let chain = Chain::from_arcs(vec![1.0 / STATES as f64; STATES], arcs, None)?;
    Hmm::new(chain, Categorical::new(probs)?)
}

fn genes_on(path: &[u8]) -> Vec<Call> {
    let mut calls = Vec::new();
    let mut at = 0;
    for run in path.chunk_by(|&a, &b| (usize::from(a) == BETWEEN) == (usize::from(b) == BETWEEN)) {
        let first = at;
        at += run.len();
        if usize::from(run[0]) == BETWEEN || run.len() < SHORTEST_GENE {
            continue;
        }
        let inner = usize::from(run[1]);
        let is_reverse = inner >= opening(true);
        let place = inner - coding(is_reverse, 0, 0);
        let is_opened = first >= 2 && usize::from(run[0]) == opening(is_reverse);
        let is_closed = usize::from(run[run.len() - 1]) == closing(is_reverse);
        let start = if is_opened { first - 2 } else { first + 1 + (3 - place % 3) % 3 };
        let end = at - (at - start) % 3;
        let (has_start, has_stop) =
            if is_reverse { (is_closed, is_opened) } else { (is_opened, is_closed) };
        let gene = Gene { start, end, is_reverse, has_start, has_stop, score: 0.0 };
        calls.push(Call { gene, class: place / 3 });
    }
    calls
}
