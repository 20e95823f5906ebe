//! A model in the forms that sweeps need. Each form is built when it is first used.

use std::sync::{Arc, OnceLock};

use super::arcs::Ends;
use super::arithmetic::{Arithmetic, TRUSTED};
use super::by_symbol::Alphabet;
use super::moves::{Dense, Moves};
use super::weights::Table;
use crate::simd::{Quad, reduce, two_to};
use crate::{Categorical, Chain, Emission, Runtime};

pub(crate) struct Plan {
    pub chain: Chain,
    pub emission: Arc<dyn Emission>,
    /// The arcs, if it is they that emit.
    pub arcs: Option<Vec<Ends>>,
    over_arcs: OnceLock<Arc<Plan>>,
    /// Whether the arcs emit and there is a [short cut](super::by_symbol) for them.
    pub(super) moves_by_symbol: bool,
    /// How many quads hold one number per state.
    pub(super) quads: usize,
    pub(super) is_categorical: bool,
    /// By direction, then arithmetic.
    courses: [[OnceLock<Box<Course>>; 3]; 2],
    tables: [OnceLock<Table>; 3],
}

/// A chain, walked in one direction in one arithmetic.
pub(super) struct Course {
    pub moves: Moves,
    /// The weights of a sequence's first state: one row, or one for each first symbol.
    pub opening: Vec<Quad>,
    /// The weights of its last state.
    pub closing: Vec<Quad>,
    /// Every emission weight, if moves differ by symbol.
    pub ones: Vec<Quad>,
    pub smallest_opening: f64,
    pub smallest_move: f64,
    /// What a scaled prior must not fall below; 0 or absent for states that need no watching.
    pub floors: Vec<Quad>,
}

impl Plan {
    pub fn new(chain: Chain, emission: Arc<dyn Emission>) -> Self {
        let quads = chain.states().div_ceil(4);
        let is_categorical = emission.downcast_ref::<Categorical>().is_some();
        Self {
            chain,
            emission,
            arcs: None,
            moves_by_symbol: false,
            over_arcs: OnceLock::new(),
            quads,
            is_categorical,
            courses: Default::default(),
            tables: Default::default(),
        }
    }

    /// Takes an emission with one distribution per arc.
    pub fn on_arcs(chain: Chain, emission: Arc<dyn Emission>) -> Self {
        let arcs = Some(chain.arcs().map(|(from, to, _)| (from as u32, to as u32)).collect());
        let plan = Self { arcs, ..Self::new(chain, emission) };
        Self { moves_by_symbol: Alphabet::of(&plan).is_some_and(Alphabet::stays_in_range), ..plan }
    }

    /// If the arcs emit, the plan that has a state for each.
    pub fn over_arcs(&self) -> Option<&Arc<Self>> {
        let build = || Arc::new(Self::new(self.chain.over_arcs(), self.emission.clone()));
        self.arcs.as_ref().map(|_| self.over_arcs.get_or_init(build))
    }

    pub(super) fn states(&self) -> usize {
        self.chain.states()
    }

    /// Whether a matrix product beats following the arcs.
    pub(super) fn is_dense(&self) -> bool {
        self.states() <= 8
            || self.chain.arc_count().saturating_mul(5) >= self.states().saturating_pow(2)
    }

    fn moves(
        &self,
        arcs: impl Iterator<Item = (usize, usize, f64)>,
        arithmetic: Arithmetic,
    ) -> Moves {
        if self.is_dense() && arithmetic != Arithmetic::Wide {
            Moves::dense(self.states(), arcs, arithmetic)
        } else {
            Moves::grouped(self.states(), arcs, arithmetic)
        }
    }

    /// To the engine, a symbol in its context is one symbol of a larger alphabet.
    pub(super) fn categorical(&self) -> Option<&Categorical> {
        self.emission.downcast_ref().map(Categorical::by_code)
    }

    /// Each symbol's row of weights, if the states emit symbols.
    pub(super) fn table(&self, arithmetic: Arithmetic) -> Option<&Table> {
        let categorical = self.categorical().filter(|_| self.arcs.is_none())?;
        Some(
            self.tables[arithmetic as usize]
                .get_or_init(|| Table::new(categorical, self.quads, arithmetic)),
        )
    }

    pub(super) fn course(&self, reversed: bool, arithmetic: Arithmetic) -> &Course {
        let slot = &self.courses[usize::from(reversed)][arithmetic as usize];
        slot.get_or_init(|| Box::new(Course::new(self, reversed, arithmetic)))
    }

    /// Builds the scaled courses of both directions side by side, if that is worth a thread.
    pub fn prepare_both_ways(&self) {
        const MANY_ARCS: usize = 1 << 16;
        let is_new = self.courses[1][Arithmetic::Scaled as usize].get().is_none();
        if is_new && self.chain.arc_count() >= MANY_ARCS {
            Runtime::current().map([false, true], |reversed| {
                self.course(reversed, Arithmetic::Scaled);
            });
        }
    }

    /// The arcs as `(from, to, probability)`, in the direction of the walk.
    pub(super) fn arcs(&self, reversed: bool) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        self.chain
            .arcs()
            .map(move |(from, to, p)| if reversed { (to, from, p) } else { (from, to, p) })
    }

    /// A row that gives every state the weight 1.
    pub(super) fn ones(&self, arithmetic: Arithmetic) -> Vec<Quad> {
        arithmetic.row(self.quads, std::iter::repeat_n(1.0, self.states()))
    }

    /// The states that may have weight in the middle of a sequence.
    pub(super) fn live_states(&self, reversed: bool) -> Vec<bool> {
        if reversed { vec![true; self.states()] } else { self.chain.reachable() }
    }
}

impl Course {
    fn new(plan: &Plan, reversed: bool, arithmetic: Arithmetic) -> Self {
        if let Some(course) = Self::full(plan, reversed, arithmetic) {
            return course;
        }
        let live = plan.live_states(reversed);
        let course = Self::with_arcs(plan, reversed, arithmetic, || plan.arcs(reversed), &live);
        match Alphabet::of(plan) {
            None => course,
            // Such a pass is run for its seams alone.
            Some(_) if reversed => Self { closing: plan.ones(arithmetic), ..course },
            Some(all) => {
                let rows: Vec<_> =
                    (0..all.len()).map(|symbol| all.opening(symbol, arithmetic)).collect();
                let positive = rows.iter().flatten().copied().filter(|&p| p > 0.0);
                let smallest_opening = positive.fold(1.0, f64::min);
                let opening = rows.into_iter().flat_map(|row| arithmetic.row(plan.quads, row));
                Self { opening: opening.collect(), smallest_opening, ..course }
            }
        }
    }

    /// The course of a chain that has every arc, built without a walk over them.
    fn full(plan: &Plan, reversed: bool, arithmetic: Arithmetic) -> Option<Self> {
        let (states, matrix) = (plan.states(), plan.chain.probs());
        if !plan.chain.is_full() || plan.arcs.is_some() {
            return None;
        }
        let moves = match (states, arithmetic) {
            (5.., Arithmetic::Scaled) => Moves::Dense(Dense::full(states, matrix, reversed)),
            _ => plan.moves(plan.arcs(reversed), arithmetic),
        };
        let smallest_move = reduce(matrix, 1.0, |a, b| if b < a { b } else { a });
        let mut floors = vec![[0.0; 4]; plan.quads];
        floors.as_flattened_mut()[..states].fill(TRUSTED);
        Some(Self::with_moves(plan, reversed, arithmetic, moves, floors, smallest_move))
    }

    /// The plan's chain with other probabilities on its arcs, where only `live` states have weight.
    pub fn with_arcs<I: Iterator<Item = (usize, usize, f64)>>(
        plan: &Plan,
        reversed: bool,
        arithmetic: Arithmetic,
        arcs: impl Fn() -> I,
        live: &[bool],
    ) -> Self {
        let (mut floors, mut smallest_move) = (vec![[0.0; 4]; plan.quads], 1.0);
        let mut watch = |(from, to, p): (usize, usize, f64)| {
            if live[from] && p > 0.0 {
                floors.as_flattened_mut()[to] = TRUSTED;
                smallest_move = if p < smallest_move { p } else { smallest_move };
            }
        };
        let moves = match Alphabet::of(plan) {
            None => {
                arcs().for_each(watch);
                plan.moves(arcs(), arithmetic)
            }
            Some(all) => {
                let arcs = all.numbered(arcs(), reversed);
                let of = |symbol| {
                    let weighed = arcs.iter().map(|&(index, arc)| all.weigh(index, arc, symbol));
                    plan.moves(weighed.inspect(|&arc| watch(arc)), arithmetic)
                };
                Moves::BySymbol((0..all.len()).map(of).collect())
            }
        };
        Self::with_moves(plan, reversed, arithmetic, moves, floors, smallest_move)
    }

    fn with_moves(
        plan: &Plan,
        reversed: bool,
        arithmetic: Arithmetic,
        moves: Moves,
        mut floors: Vec<Quad>,
        smallest_move: f64,
    ) -> Self {
        let (chain, quads, alphabet) = (&plan.chain, plan.quads, Alphabet::of(plan));
        let start = |state: usize| chain.start()[state];
        let end = |state: usize| chain.end().map_or(1.0, |end| end[state]);
        let opening =
            (0..chain.states()).map(|state| if reversed { end(state) } else { start(state) });
        let closing =
            (0..chain.states()).map(|state| if reversed { start(state) } else { end(state) });

        if alphabet.is_none() && chain.is_full() && smallest_move > two_to(-200) {
            // No prior is less than `smallest_move` times another, so one speaks for all.
            floors.truncate(1);
            floors[0] = [TRUSTED / smallest_move, 0.0, 0.0, 0.0];
        }
        Self {
            moves,
            smallest_opening: opening.clone().filter(|&p| p > 0.0).fold(1.0, f64::min),
            opening: arithmetic.row(quads, opening),
            closing: arithmetic.row(quads, closing),
            ones: alphabet.map_or(Vec::new(), |_| plan.ones(arithmetic)),
            smallest_move,
            floors,
        }
    }
}
