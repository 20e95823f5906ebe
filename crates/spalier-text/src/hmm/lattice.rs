//! Viterbi and forward-backward over the pairs of tags that stay within a beam.

use std::ops::Range;

use super::factors::Window;
use super::lexicon::{Guess, Look};
use super::{Counted, Settings, candidates};
use crate::corpus::Tag;
use crate::entities::OUTSIDE;

/// A node stays while its logarithm is within this of the best.
const BEAM: f32 = 5.0;
/// A pair of tags is scored in full only if a rough score is within this of the best.
const ROUGH_BEAM: f32 = 5.5;
/// Of more nodes than this in a step, only the best stay.
const MOST_NODES: usize = 48;
/// So many words are looked up before any of them is tagged.
const AHEAD: usize = 32;

/// A token's tag together with that of the token before.
#[derive(Clone, Copy)]
struct Node {
    before: Tag,
    tag: Tag,
    /// Of the best path to here, beside the best to any node of this step.
    score: f32,
    source: u32,
}

/// A move between nodes, with its log-weight.
#[derive(Clone, Copy)]
struct Arc {
    source: u32,
    target: u32,
    score: f32,
}

/// One sentence's nodes. It is reused, to save allocations.
#[derive(Default)]
pub(super) struct Lattice {
    /// Step by step, and within a step by tag.
    nodes: Vec<Node>,
    /// Where each step's nodes begin. The first step is the sentence's start, and the last its end.
    firsts: Vec<usize>,
    /// By target, if they are kept.
    arcs: Vec<Arc>,
    guesses: Vec<Guess>,
    candidates: Vec<(Tag, f32)>,
    /// The last step's nodes of each tag, and their best score.
    groups: Vec<(Range<usize>, f32)>,
}

impl Lattice {
    pub fn fill(&mut self, model: &Counted, settings: &Settings, words: &[&str], keeps_arcs: bool) {
        let edge = model.edge();
        self.nodes.clear();
        self.arcs.clear();
        self.firsts.clear();
        self.nodes.push(Node { before: edge, tag: edge, score: 0.0, source: 0 });
        self.firsts.push(0);
        let mut looks = [Look::default(); 3];
        for words in words.chunks(AHEAD) {
            // Look-ups that do not depend on each other wait for memory together.
            let mut known = [None; AHEAD];
            known
                .iter_mut()
                .zip(words)
                .for_each(|(known, word)| *known = model.lexicon.vocabulary.get(word));
            let mut before = looks[2];
            for &(look, guesses) in known[..words.len()].iter().flatten() {
                model.factors.near(std::mem::replace(&mut before, look), look).touch();
                std::hint::black_box(guesses[0].tag);
            }
            for (word, known) in words.iter().zip(known) {
                let (look, guesses) = match known {
                    Some(known) => known,
                    None => (model.lexicon.guess(word, &mut self.guesses), &self.guesses[..]),
                };
                candidates::list(model, settings, guesses, &mut self.candidates);
                looks = [looks[1], looks[2], look];
                self.step(model, settings, &looks, keeps_arcs);
            }
        }
        self.candidates.clear();
        self.candidates.push((edge, 0.0));
        self.step(model, settings, &[looks[1], looks[2], Look::default()], keeps_arcs);
    }

    fn step(&mut self, model: &Counted, settings: &Settings, looks: &[Look; 3], keeps_arcs: bool) {
        let (sources, first_arc) =
            (self.firsts[self.firsts.len() - 1]..self.nodes.len(), self.arcs.len());
        let (edge, weights, bigrams) = (model.edge(), &settings.factor_weights, model.bigrams());
        self.firsts.push(sources.end);
        self.groups.clear();
        let mut first = sources.start;
        for group in self.nodes[sources.clone()].chunk_by(|a, b| a.tag == b.tag) {
            let best = group.iter().fold(f32::MIN, |best, node| best.max(node.score));
            self.groups.push((first..first + group.len(), best));
            first += group.len();
        }
        let bigram = |before: Tag, tag: Tag| {
            bigrams[usize::from(before) * (usize::from(edge) + 1) + usize::from(tag)]
        };
        let mut least = f32::MIN;
        for (group, best) in &self.groups {
            for &(tag, emitted) in &self.candidates {
                let rough = best + emitted + weights[0] * bigram(self.nodes[group.start].tag, tag);
                least = least.max(rough - ROUGH_BEAM);
            }
        }
        let factors = model.factors.near(looks[1], looks[2]);
        // What is the same for every path need not be looked up.
        let is_only_pair = self.candidates.len() == 1 && self.groups.len() == 1;
        for &(tag, emitted) in &self.candidates {
            let least = if model.has_entities && tag == OUTSIDE { f32::MIN } else { least };
            for (group, best) in &self.groups {
                let before = self.nodes[group.start].tag;
                if best + emitted + weights[0] * bigram(before, tag) < least {
                    continue;
                }
                let window = |earlier| Window::new([earlier, before, tag], looks);
                let pair = if is_only_pair {
                    0.0
                } else {
                    emitted + factors.emission(&window(edge), weights)
                };
                let mut node = Node { before, tag, score: f32::MIN, source: group.start as u32 };
                for source in group.clone() {
                    let from = self.nodes[source];
                    let score = match is_only_pair && sources.len() == 1 {
                        true => 0.0,
                        false => {
                            pair + factors.transition(
                                &window(from.before),
                                bigram(before, tag),
                                weights,
                            )
                        }
                    };
                    if from.score + score > node.score {
                        (node.score, node.source) = (from.score + score, source as u32);
                    }
                    if keeps_arcs {
                        self.arcs.push(Arc {
                            source: source as u32,
                            target: self.nodes.len() as u32,
                            score,
                        });
                    }
                }
                self.nodes.push(node);
            }
        }
        self.prune(sources.end, first_arc, model.has_entities);
    }

    /// Drops the nodes from `first` on that are out of the beam.
    fn prune(&mut self, first: usize, first_arc: usize, has_entities: bool) {
        let best_of = |only_outside: bool| {
            let nodes =
                self.nodes[first..].iter().filter(|node| !only_outside || node.tag == OUTSIDE);
            nodes.fold(f32::MIN, |best, node| best.max(node.score))
        };
        // A path outside all entities can always go on, so one is always kept.
        let (best, outside) = (best_of(false), has_entities.then(|| best_of(true)));
        let mut least = best - BEAM;
        if self.nodes.len() - first > MOST_NODES {
            let mut scores: Vec<f32> = self.nodes[first..].iter().map(|node| node.score).collect();
            least = least.max(*scores.select_nth_unstable_by(MOST_NODES, |a, b| b.total_cmp(a)).1);
        }
        let (mut kept, mut kept_arcs, mut arc) = (first, first_arc, first_arc);
        for index in first..self.nodes.len() {
            let node = self.nodes[index];
            let stays = node.score >= least || Some(node.score) == outside;
            while let Some(&into) = self.arcs.get(arc).filter(|into| into.target == index as u32) {
                self.arcs[kept_arcs] =
                    Arc { target: kept as u32, score: into.score - best, ..into };
                (arc, kept_arcs) = (arc + 1, kept_arcs + usize::from(stays));
            }
            self.nodes[kept] = Node { score: node.score - best, ..node };
            kept += usize::from(stays);
        }
        self.nodes.truncate(kept);
        self.arcs.truncate(kept_arcs);
    }

    /// The tags of the best path.
    pub fn best_path(&self) -> Vec<Tag> {
        let last = self.nodes[self.firsts[self.firsts.len() - 1]..].iter();
        let mut node =
            last.max_by(|a, b| a.score.total_cmp(&b.score)).expect("some path always goes on");
        let mut tags = vec![0; self.firsts.len() - 2];
        for tag in tags.iter_mut().rev() {
            node = &self.nodes[node.source as usize];
            *tag = node.tag;
        }
        tags
    }

    /// For each token, the posterior of the tags that `counts` there. The arcs must have been kept.
    pub fn posteriors(&self, counts: impl Fn(usize, Tag) -> bool) -> Vec<f32> {
        let (mut forward, mut shares) =
            (vec![0.0_f64; self.nodes.len()], Vec::with_capacity(self.arcs.len()));
        // Forward weights are logarithms. Each arc notes its share in that of its target.
        for arcs in self.arcs.chunk_by(|a, b| a.target == b.target) {
            let via = |arc: &Arc| forward[arc.source as usize] + f64::from(arc.score);
            let (top, first) = (arcs.iter().map(via).fold(f64::MIN, f64::max), shares.len());
            shares.extend(arcs.iter().map(|arc| ((via(arc) - top) as f32).exp()));
            let sum: f32 = shares[first..].iter().sum();
            shares[first..].iter_mut().for_each(|share| *share /= sum);
            forward[arcs[0].target as usize] = top + f64::from(sum.ln());
        }
        let (mut posteriors, last) =
            (vec![0.0; self.nodes.len()], self.firsts[self.firsts.len() - 1]);
        let top = forward[last..].iter().copied().fold(f64::MIN, f64::max);
        (last..self.nodes.len())
            .for_each(|node| posteriors[node] = (forward[node] - top).exp() as f32);
        for (arc, share) in self.arcs.iter().zip(shares).rev() {
            posteriors[arc.source as usize] += share * posteriors[arc.target as usize];
        }
        let of_token = |(token, nodes): (usize, &[usize])| {
            let part = |all: bool| {
                (nodes[0]..nodes[1])
                    .filter(|&node| all || counts(token, self.nodes[node].tag))
                    .map(|node| posteriors[node])
                    .sum::<f32>()
            };
            part(false) / part(true)
        };
        self.firsts[1..].windows(2).enumerate().map(of_token).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Corpus;
    use crate::corpus::Lesson;
    use crate::hmm::HmmTagger;
    use crate::hmm::table::mix;

    /// Three tags and five words, all at random, so that every word is ambiguous.
    fn confused() -> HmmTagger {
        let mut corpus = Corpus::default();
        for sentence in 0..30 {
            let token = |token: u64| {
                let random = mix(1 + 5 * sentence + token) as usize;
                (["a", "b", "C", "d", "e"][random % 5], ["X", "Y", "Z"][random / 5 % 3])
            };
            corpus.push((0..5).map(token)).unwrap();
        }
        let lesson = Lesson {
            corpus: &corpus,
            tag_of: &corpus.tag_of,
            tags: 3,
            sentences: &corpus.ranges(),
        };
        HmmTagger::train(lesson, false).unwrap()
    }

    #[test]
    fn the_best_path_and_the_posteriors_agree_with_enumeration() {
        let (HmmTagger { model, settings }, mut lattice) = (confused(), Lattice::default());
        lattice.fill(&model, &settings, &["a", "new", "C", "e", "e"], true);
        let mut paths = vec![(0, Vec::new(), 0.0)];
        for _ in 0..6 {
            let onward =
                |(node, tags, score): &(u32, Vec<Tag>, f32)| {
                    let arcs = lattice.arcs.iter().filter(|arc| arc.source == *node);
                    let tag = |arc: &Arc| lattice.nodes[arc.target as usize].tag;
                    Vec::from_iter(arcs.map(|arc| {
                        (arc.target, [tags, &[tag(arc)][..]].concat(), score + arc.score)
                    }))
                };
            paths = paths.iter().flat_map(onward).collect();
        }
        assert!(paths.len() > 100);
        let best = paths.iter().max_by(|a, b| a.2.total_cmp(&b.2)).unwrap();
        assert_eq!(lattice.best_path(), best.1[..5]);
        let all: f32 = paths.iter().map(|path| path.2.exp()).sum();
        for (token, posterior) in lattice.posteriors(|_, tag| tag == 1).into_iter().enumerate() {
            let through: f32 =
                paths.iter().filter(|path| path.1[token] == 1).map(|path| path.2.exp()).sum();
            assert!((posterior - through / all).abs() < 1e-5);
        }
    }

    #[test]
    fn smoothed_transitions_sum_to_one_in_every_context() {
        let model = confused().model;
        let looks = ["a", "C", "e"].map(|word| model.lexicon.vocabulary.get(word).unwrap().0);
        let factors = model.factors.near(looks[1], looks[2]);
        for (earlier, before) in
            (0..4).flat_map(|earlier| (0..4).map(move |before| (earlier, before)))
        {
            for weights in [[1.0, 0.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0, 0.0]] {
                // Logarithms are beside the even distribution, and the second factor's beside the bigram.
                let prob = |tag| {
                    let window = Window::new([earlier, before, tag], &looks);
                    let bigram = factors.bigram(&window);
                    (factors.transition(&window, bigram, &weights) + weights[1] * bigram).exp()
                        / 4.0
                };
                assert!(((0..4).map(prob).sum::<f32>() - 1.0).abs() < 1e-5);
            }
        }
    }
}
