//! A step along listed arcs, four at a time: one into each state of a quad.
//!
//! Where the four sources are neighbours, as along the diagonals of a banded chain, they are loaded
//! as one vector.

use super::{TIE_BREAK, nothing};
use crate::engine::arithmetic::Arithmetic;
use crate::simd::*;

pub(in crate::engine) struct Grouped {
    /// The groups that enter quad `q` are `starts[q]..starts[q + 1]`.
    starts: Vec<usize>,
    groups: Vec<Group>,
    /// Each slot's position among the chain's arcs.
    arcs: Vec<[Option<u32>; 4]>,
}

/// A slot without an arc has weight zero.
#[derive(Clone)]
#[repr(C, align(32))]
struct Group {
    weights: Quad,
    /// In wide arithmetic, the weights' exponents.
    exponents: Quad,
    sources: [u32; 4],
    adjacent: bool,
}

impl Group {
    #[inline(always)]
    fn fetch<S: Simd>(&self, simd: S, row: &[Quad]) -> f64x4<S> {
        let (row, [a, b, c, d]) = (row.as_flattened(), self.sources);
        if self.adjacent {
            f64x4::from_slice(simd, &row[a as usize..a as usize + 4])
        } else {
            load(simd, &[row[a as usize], row[b as usize], row[c as usize], row[d as usize]])
        }
    }
}

struct Link {
    from: usize,
    to: usize,
    p: f64,
    index: u32,
}

impl Link {
    /// Where a vector must start to hold this arc's source in its target's slot.
    fn window(&self) -> isize {
        self.from as isize - (self.to % 4) as isize
    }
}

impl Grouped {
    pub fn new(
        states: usize,
        arcs: impl Iterator<Item = (usize, usize, f64)>,
        arithmetic: Arithmetic,
    ) -> Self {
        let mut links: Vec<Link> =
            arcs.zip(0..).map(|((from, to, p), index)| Link { from, to, p, index }).collect();
        links.sort_unstable_by_key(|link| (link.to / 4, link.window(), link.to));
        let (quads, mut rest) = (states.div_ceil(4), links.as_slice());
        let mut grouped = Self { starts: vec![0], groups: Vec::new(), arcs: Vec::new() };
        let mut scattered: [Vec<&Link>; 4] = Default::default();
        for quad in 0..quads {
            let entering;
            (entering, rest) = rest.split_at(rest.partition_point(|link| link.to / 4 == quad));
            for links in entering.chunk_by(|a, b| a.window() == b.window()) {
                match usize::try_from(links[0].window()) {
                    Ok(window) if links.len() >= 3 && window + 4 <= 4 * quads => {
                        grouped.push(links, Some(window), arithmetic)
                    }
                    _ => links.iter().for_each(|link| scattered[link.to % 4].push(link)),
                }
            }
            while scattered.iter().any(|links| !links.is_empty()) {
                grouped.push(scattered.iter_mut().filter_map(Vec::pop), None, arithmetic);
            }
            grouped.starts.push(grouped.groups.len());
        }
        grouped
    }

    fn push<'a>(
        &mut self,
        links: impl IntoIterator<Item = &'a Link>,
        window: Option<usize>,
        arithmetic: Arithmetic,
    ) {
        let ((weight, exponent), mut arcs) = (arithmetic.encode(0.0), [None; 4]);
        let sources = std::array::from_fn(|slot| window.map_or(0, |first| (first + slot) as u32));
        let mut group = Group {
            weights: [weight; 4],
            exponents: [exponent; 4],
            sources,
            adjacent: window.is_some(),
        };
        for link in links {
            let slot = link.to % 4;
            (group.weights[slot], group.exponents[slot]) = arithmetic.encode(link.p);
            (group.sources[slot], arcs[slot]) = (link.from as u32, Some(link.index));
        }
        self.groups.push(group);
        self.arcs.push(arcs);
    }

    pub fn quads(&self) -> usize {
        self.starts.len() - 1
    }

    /// Moves one row a step, in scaled or Viterbi arithmetic.
    #[inline(always)]
    pub fn apply<S: Simd, const BEST: bool>(&self, simd: S, row: &[Quad], out: &mut [Quad]) {
        for (out, range) in out.iter_mut().zip(self.starts.windows(2)) {
            let mut sum = nothing::<S, BEST>(simd);
            for group in &self.groups[range[0]..range[1]] {
                let (sources, arcs) = (group.fetch(simd, row), load(simd, &group.weights));
                sum = if BEST { sum.max(sources + arcs) } else { sources.mul_add(arcs, sum) };
            }
            *out = sum.to_array();
        }
    }

    /// Moves one wide row a step. Each sum takes the exponent of its largest term.
    #[inline(always)]
    pub fn apply_wide<S: Simd>(&self, simd: S, row: &[Quad], out: &mut [Quad]) {
        let (mantissas, exponents) = row.split_at(self.quads());
        let (exponents, (sums, tops)) =
            (&exponents[..mantissas.len()], out.split_at_mut(self.quads()));
        for ((out, top_out), range) in sums.iter_mut().zip(tops).zip(self.starts.windows(2)) {
            let (groups, mut top) = (&self.groups[range[0]..range[1]], nothing::<S, true>(simd));
            for group in groups {
                top = top.max(group.fetch(simd, exponents) + load(simd, &group.exponents));
            }
            let (finite_top, mut sum) = (top.max(f64::MIN), splat(simd, 0.0));
            for group in groups {
                let scale = pow2(
                    simd,
                    group.fetch(simd, exponents) + load(simd, &group.exponents) - finite_top,
                );
                sum =
                    (group.fetch(simd, mantissas) * load(simd, &group.weights)).mul_add(scale, sum);
            }
            (*out, *top_out) = (sum.to_array(), top.to_array());
        }
    }

    /// On a reversed chain: shares out the next step's posteriors, given as `ratios` to their
    /// priors, among the states of `row`, and adds what passes along each arc to `counts`.
    #[inline(always)]
    pub fn share_back<S: Simd, const WIDE: bool>(
        &self,
        simd: S,
        row: &[Quad],
        ratios: &[Quad],
        posteriors: &mut [Quad],
        mut counts: Option<&mut [Quad]>,
    ) {
        let ((row, row_exponents), (ratios, ratio_exponents)) =
            (row.split_at(self.quads()), ratios.split_at(self.quads()));
        for (quad, (out, range)) in posteriors.iter_mut().zip(self.starts.windows(2)).enumerate() {
            let (own, mut sum) = (load(simd, &row[quad]), splat(simd, 0.0));
            for (group, index) in self.groups[range[0]..range[1]].iter().zip(range[0]..) {
                let mut share = own * load(simd, &group.weights);
                if WIDE {
                    let exponent = load(simd, &row_exponents[quad]) + load(simd, &group.exponents);
                    share *= pow2(simd, exponent - group.fetch(simd, ratio_exponents));
                }
                share *= group.fetch(simd, ratios);
                sum += share;
                if let Some(counts) = &mut counts {
                    counts[index] = (load(simd, &counts[index]) + share).to_array();
                }
            }
            *out = sum.to_array();
        }
    }

    /// The state from which the best path enters `state`.
    #[inline(always)]
    pub fn best_source(&self, row: &[Quad], state: usize) -> usize {
        let (slot, mut best) = (state % 4, (f64::NEG_INFINITY, 0));
        for group in &self.groups[self.starts[state / 4]..self.starts[state / 4 + 1]] {
            let source = group.sources[slot] as usize;
            let score = row.as_flattened()[source]
                + group.weights[slot]
                + TIE_BREAK * (source as f64 - state as f64);
            if score > best.0 {
                best = (score, source);
            }
        }
        best.1
    }

    pub fn counts_len(&self) -> usize {
        self.groups.len()
    }

    pub fn add_counts(&self, counts: &[Quad], arcs: &mut [f64]) {
        for (arc, count) in self.arcs.as_flattened().iter().zip(counts.as_flattened()) {
            if let Some(arc) = arc {
                arcs[*arc as usize] += count;
            }
        }
    }
}
