//! A step along listed arcs, four at a time: one into each state of a quad.
//!
//! Where the four sources are neighbours, as along the diagonals of a banded chain, they are loaded
//! as one vector, and where they are the same, as one number.

use std::ops::Range;

use super::{TIE_BREAK, WideFew, nothing};
use crate::engine::arithmetic::Arithmetic;
use crate::simd::*;

pub(in crate::engine) struct Grouped {
    /// The groups that enter quad `q` are `starts[q]..starts[q + 1]`.
    starts: Vec<usize>,
    groups: Vec<Group>,
    /// Each slot's position among the chain's arcs.
    arcs: Vec<[Option<u32>; 4]>,
    /// Consecutive quads of one shape.
    stretches: Vec<(Range<usize>, Shape)>,
    /// The same moves for the way forward, if they are wide and among up to four states.
    pub few: Option<WideFew>,
}

/// How many groups enter a quad, and how all of them are read.
type Shape = (usize, u8);

/// How a kernel reads sources: as each group says, as one vector, one by one, or one for all.
const EITHER: u8 = 0;
const ADJACENT: u8 = 1;
const SCATTERED: u8 = 2;
const SHARED: u8 = 3;

/// A load that spans two recent stores waits for both to finish. With up to this many quads under
/// way, reading one by one is faster.
const FEW_QUADS: usize = 6;

/// A slot without an arc has weight zero.
#[derive(Clone)]
#[repr(C, align(32))]
struct Group {
    weights: Quad,
    /// In wide arithmetic, the weights' exponents.
    exponents: Quad,
    sources: [u32; 4],
    /// The quickest way to read the sources.
    read: u8,
}

impl Group {
    #[inline(always)]
    fn fetch<S: Simd, const READ: u8>(&self, simd: S, row: &[Quad]) -> f64x4<S> {
        let (row, [a, b, c, d]) = (row.as_flattened(), self.sources);
        match if READ == EITHER { self.read } else { READ } {
            ADJACENT => f64x4::from_slice(simd, &row[a as usize..a as usize + 4]),
            SHARED => splat(simd, row[a as usize]),
            _ => load(simd, &[row[a as usize], row[b as usize], row[c as usize], row[d as usize]]),
        }
    }
}

/// Evaluates `$body` for each quad, with the groups that enter it and the index of their first.
/// Banded chains have two or three, and knowing that frees the loops of branches.
macro_rules! for_each_quad {
    ($grouped:expr, $lanes:expr, |$quad:ident, $first:ident, $groups:ident, $read:ident| $body:expr) => {
        for (quads, shape) in &$grouped.stretches {
            macro_rules! stretch {
                ($count:expr, $how:expr) => {{
                    const $read: u8 = $how;
                    let mut $first = $grouped.starts[quads.start];
                    for $quad in quads.clone() {
                        let $groups = &$grouped.groups[$first..][..$count];
                        $body;
                        $first += $count;
                    }
                }};
            }
            match *shape {
                (count, SHARED) => stretch!(count, SHARED),
                (2, ADJACENT) if $lanes * $grouped.quads() > FEW_QUADS => stretch!(2, ADJACENT),
                (3, ADJACENT) if $lanes * $grouped.quads() > FEW_QUADS => stretch!(3, ADJACENT),
                (2, _) => stretch!(2, SCATTERED),
                (count, _) if $lanes * $grouped.quads() <= FEW_QUADS => stretch!(count, SCATTERED),
                (count, _) => stretch!(count, EITHER),
            }
        }
    };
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
        links.sort_unstable_by_key(|link| (link.to / 4, link.from));
        let few = (states <= 4 && arithmetic == Arithmetic::Wide)
            .then(|| WideFew::new(states, links.iter().map(|link| (link.from, link.to, link.p))));
        let (quads, mut rest) = (states.div_ceil(4), links.as_slice());
        let mut grouped = Self {
            starts: vec![0],
            groups: Vec::new(),
            arcs: Vec::new(),
            stretches: Vec::new(),
            few,
        };
        let mut scattered: [Vec<&Link>; 4] = Default::default();
        for quad in 0..quads {
            let entering;
            (entering, rest) = rest.split_at(rest.partition_point(|link| link.to / 4 == quad));
            let (mut others, slots) = (Vec::new(), (states - 4 * quad).min(4));
            let by_source = || entering.chunk_by(|a, b| a.from == b.from);
            // In a dense part, each source enters most of the quad.
            let is_dense = 4 * entering.len() > 3 * slots * by_source().count();
            for links in by_source() {
                if is_dense {
                    grouped.push(links, [links[0].from; 4], SHARED, arithmetic);
                } else {
                    others.extend(links);
                }
            }
            others.sort_by_key(|link| link.window());
            for links in others.chunk_by(|a, b| a.window() == b.window()) {
                match usize::try_from(links[0].window()) {
                    Ok(first) if links.len() >= 3 && first + 4 <= 4 * quads => {
                        grouped.push(
                            links.iter().copied(),
                            [first, first + 1, first + 2, first + 3],
                            ADJACENT,
                            arithmetic,
                        );
                    }
                    _ => links.iter().for_each(|link| scattered[link.to % 4].push(link)),
                }
            }
            while scattered.iter().any(|links| !links.is_empty()) {
                grouped.push(
                    scattered.iter_mut().filter_map(Vec::pop),
                    [0; 4],
                    SCATTERED,
                    arithmetic,
                );
            }
            let groups = &grouped.groups[grouped.starts[quad]..];
            let read = groups
                .iter()
                .map(|group| group.read)
                .reduce(|a, b| if a == b { a } else { EITHER });
            let shape = (groups.len(), read.unwrap_or(EITHER));
            match grouped.stretches.last_mut() {
                Some((quads, last)) if *last == shape => quads.end += 1,
                _ => grouped.stretches.push((quad..quad + 1, shape)),
            }
            grouped.starts.push(grouped.groups.len());
        }
        grouped
    }

    fn push<'a>(
        &mut self,
        links: impl IntoIterator<Item = &'a Link>,
        sources: [usize; 4],
        read: u8,
        arithmetic: Arithmetic,
    ) {
        let ((weight, exponent), mut arcs) = (arithmetic.encode(0.0), [None; 4]);
        let mut group = Group {
            weights: [weight; 4],
            exponents: [exponent; 4],
            sources: sources.map(|source| source as u32),
            read,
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

    /// Moves the rows of `lanes` lanes one step, in scaled or Viterbi arithmetic.
    #[inline(always)]
    pub fn apply<S: Simd, const BEST: bool>(
        &self,
        simd: S,
        lanes: usize,
        rows: &[Quad],
        out: &mut [Quad],
    ) {
        let quads = self.quads();
        for_each_quad!(self, lanes, |quad, first, groups, READ| for lane in 0..lanes {
            let (row, mut sum) = (&rows[lane * quads..][..quads], nothing::<S, BEST>(simd));
            for group in groups {
                let (sources, arcs) =
                    (group.fetch::<S, READ>(simd, row), load(simd, &group.weights));
                sum = if BEST { sum.max(sources + arcs) } else { sources.mul_add(arcs, sum) };
            }
            out[lane * quads + quad] = sum.to_array();
        });
    }

    /// Moves wide rows one step. Each sum takes the exponent of its largest term.
    #[inline(always)]
    pub fn apply_wide<S: Simd>(&self, simd: S, lanes: usize, rows: &[Quad], out: &mut [Quad]) {
        let quads = self.quads();
        for_each_quad!(self, lanes, |quad, first, groups, READ| for lane in 0..lanes {
            let (mantissas, exponents) = halves(rows, lane, quads);
            let (mut top, mut sum) = (nothing::<S, true>(simd), splat(simd, 0.0));
            for group in groups {
                top =
                    top.max(group.fetch::<S, READ>(simd, exponents) + load(simd, &group.exponents));
            }
            let finite_top = top.max(f64::MIN);
            for group in groups {
                let exponent =
                    group.fetch::<S, READ>(simd, exponents) + load(simd, &group.exponents);
                let term = group.fetch::<S, READ>(simd, mantissas) * load(simd, &group.weights);
                sum = term.mul_add(pow2(simd, exponent - finite_top), sum);
            }
            let out = &mut out[2 * lane * quads + quad..][..=quads];
            (out[0], out[quads]) = (sum.to_array(), top.to_array());
        });
    }

    /// On a reversed chain: shares out the next step's posteriors, given as `ratios` to their
    /// priors, among the states of `rows`. For each lane whose bit is set in `counted`, what passes
    /// along the arcs is added to `counts`.
    #[inline(always)]
    pub fn share_back<S: Simd, const WIDE: bool>(
        &self,
        simd: S,
        lanes: usize,
        (rows, ratios): (&[Quad], &[Quad]),
        posteriors: &mut [Quad],
        (counted, counts): (u32, &mut [Quad]),
    ) {
        let quads = self.quads();
        for_each_quad!(self, lanes, |quad, first, groups, READ| for lane in 0..lanes {
            let plain = |rows| (&<[Quad]>::split_at(rows, lane * quads).1[..quads], &[][..]);
            let (row, ratios) = if WIDE {
                (halves(rows, lane, quads), halves(ratios, lane, quads))
            } else {
                (plain(rows), plain(ratios))
            };
            let (mut sum, mut reached) = (splat(simd, 0.0), splat(simd, 0.0));
            for group in groups.iter().take_while(|_| lanes == 1) {
                reached += group.fetch::<S, READ>(simd, ratios.0);
            }
            if lanes == 1 && !reached.simd_gt(0.0).any_true() {
                posteriors[quad] = [0.0; 4];
                continue;
            }
            for (index, group) in groups.iter().enumerate() {
                let mut share = load(simd, &row.0[quad]) * load(simd, &group.weights);
                if WIDE {
                    let exponent = load(simd, &row.1[quad]) + load(simd, &group.exponents);
                    share *= pow2(simd, exponent - group.fetch::<S, READ>(simd, ratios.1));
                }
                share *= group.fetch::<S, READ>(simd, ratios.0);
                sum += share;
                if counted >> lane & 1 == 1 {
                    counts[first + index] = (load(simd, &counts[first + index]) + share).to_array();
                }
            }
            posteriors[lane * quads + quad] = sum.to_array();
        });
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

/// The mantissas and the exponents of a lane's wide row.
#[inline(always)]
fn halves(rows: &[Quad], lane: usize, quads: usize) -> (&[Quad], &[Quad]) {
    (&rows[2 * lane * quads..][..quads], &rows[(2 * lane + 1) * quads..][..quads])
}
