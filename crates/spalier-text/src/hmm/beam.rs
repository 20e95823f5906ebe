//! Viterbi and forward-backward over the pairs of tags that stay within a beam.

use super::factors::window;
use super::lexicon::{Guess, Look, total};
use super::{HmmTagger, Settings, knob};
use crate::corpus::Tag;
use crate::entities::{OUTSIDE, kin, may_follow};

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
}

impl Lattice {
    pub fn fill(
        &mut self,
        model: &HmmTagger,
        settings: &Settings,
        words: &[&str],
        keeps_arcs: bool,
    ) {
        let edge = model.edge();
        self.nodes.clear();
        self.arcs.clear();
        self.firsts.clear();
        self.nodes.push(Node { before: edge, tag: edge, score: 0.0, source: 0 });
        self.firsts.push(0);
        let mut looks = [Look::default(); 3];
        for word in words.iter().map(Some).chain([None]) {
            self.candidates.clear();
            let look = match word {
                Some(word) => {
                    let (look, guesses) = model.lexicon.look_up(word, &mut self.guesses);
                    weigh(model, settings, guesses, &mut self.candidates);
                    look
                }
                None => {
                    self.candidates.push((edge, 0.0));
                    Look::default()
                }
            };
            looks = [looks[1], looks[2], look];
            self.step(model, settings, &looks, keeps_arcs);
        }
    }

    fn step(
        &mut self,
        model: &HmmTagger,
        settings: &Settings,
        looks: &[Look; 3],
        keeps_arcs: bool,
    ) {
        let (sources, first_arc) =
            (self.firsts[self.firsts.len() - 1]..self.nodes.len(), self.arcs.len());
        let inner = |tag| if tag == model.edge() { OUTSIDE } else { tag };
        self.firsts.push(sources.end);
        for &(tag, emitted) in &self.candidates {
            let mut source = sources.start;
            while source < sources.end {
                let before = self.nodes[source].tag;
                let group = source
                    ..source
                        + self.nodes[source..sources.end]
                            .iter()
                            .take_while(|node| node.tag == before)
                            .count();
                source = group.end;
                if model.has_entities && !may_follow(inner(before), inner(tag)) {
                    continue;
                }
                let pair = emitted
                    + model.factors.score(
                        &window([0, before, tag], looks),
                        false,
                        &settings.p[4..],
                    );
                let mut node = Node { before, tag, score: f32::MIN, source: group.start as u32 };
                for source in group {
                    let from = self.nodes[source];
                    let score = pair
                        + model.factors.score(
                            &window([from.before, before, tag], looks),
                            true,
                            &settings.p[4..],
                        );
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
        let best_of = |wanted: &dyn Fn(&Node) -> bool| {
            self.nodes[first..]
                .iter()
                .filter(|node| wanted(node))
                .fold(f32::MIN, |best, node| best.max(node.score))
        };
        // A path outside all entities can always go on, so one is always kept.
        let (best, outside) = (
            best_of(&|_| true),
            if has_entities { best_of(&|node| node.tag == OUTSIDE) } else { f32::NAN },
        );
        let (mut kept, mut kept_arcs, mut arc) = (first, first_arc, first_arc);
        let beam = knob("BEAM", 7.0);
        for index in first..self.nodes.len() {
            let node = self.nodes[index];
            let stays = node.score >= best - beam || node.score == outside;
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
        forward[0] = 1.0;
        // Each node's forward weight is kept as a logarithm; each arc notes its share in its target's.
        forward[0] = 0.0;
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

/// Lists a word's candidate tags, each with `ln P(tag | word) / P(tag)`: by Bayes' rule, the
/// logarithm of its emission up to a constant.
fn weigh(
    model: &HmmTagger,
    settings: &Settings,
    guesses: &[Guess],
    candidates: &mut Vec<(Tag, f32)>,
) {
    let p = &settings.p;
    let seen = total(guesses) as f32;
    let mass = if seen > 0.0 { p[0] } else { 1.0 };
    candidates
        .extend(guesses.iter().map(|guess| (guess.tag, guess.count as f32 + mass * guess.spelled)));
    let all: f32 = candidates.iter().map(|c| c.1).sum();
    if model.has_entities {
        let share = knob("KIN", 0.0);
        if share > 0.0 {
            let own = candidates.clone();
            for (tag, w) in own {
                if tag != OUTSIDE {
                    for k in kin(tag) {
                        let add = share * w / (1.0 + knob("KIND", 0.0) * seen) / 4.0;
                        match candidates.iter_mut().find(|c| c.0 == k) {
                            Some(c) => c.1 += add,
                            None => candidates.push((k, add)),
                        }
                    }
                }
            }
        }
        if !candidates.iter().any(|c| c.0 == OUTSIDE) {
            candidates.push((OUTSIDE, 1e-4 * all));
        }
    }
    let least = knob("CAND", 1e-3) * all;
    candidates.retain(|c| c.1 >= least || model.has_entities && c.0 == OUTSIDE);
    let power = if seen > 0.0 { p[1] } else { p[2] };
    for (tag, w) in candidates {
        *w = power * w.ln() - p[3] * model.log_priors[usize::from(*tag)]
            + if model.has_entities && *tag != OUTSIDE { settings.eagerness } else { 0.0 };
    }
}
