//! From a path of states entered to its initial states and its arcs.

use crate::data::{Code, Values, with_codes};
use crate::{Block, Categorical, Columns, Hmm, Result, Runtime, Sequences, StateIndex, UNLABELLED};

/// Steps whose densities are worked out at once.
const BLOCK_STEPS: usize = 128;

/// The arc of each step.
pub(crate) struct ArcPath {
    pub arcs: Vec<u32>,
    /// The sequences that take a move which is no arc. Arc 0 stands in for it.
    pub broken: Vec<usize>,
}

impl Hmm {
    /// Returns the most probable initial state of each sequence, given the states that `path` enters;
    /// `None` for a model that emits in its states. Ties go to the likelier start, then the higher state.
    ///
    /// # Errors
    /// As for [`Hmm::path_log_probs`].
    pub fn initial_states<T: StateIndex>(
        &self,
        data: &Sequences<'_>,
        path: &[T],
    ) -> Result<Option<Vec<u32>>> {
        if !self.emits_on_transitions() {
            return Ok(None);
        }
        self.check_shape(data)?;
        crate::infer::check_room("the path", path.len(), data.steps())?;
        Ok(Some(self.best_initial_states(data, path)))
    }

    fn best_initial_states<T: StateIndex>(&self, data: &Sequences<'_>, path: &[T]) -> Vec<u32> {
        let (chain, start) = (self.chain(), self.chain().start());
        let mut entering = vec![Vec::new(); self.states()];
        for (arc, (from, to, p)) in chain.arcs().enumerate().filter(|(_, arc)| start[arc.0] > 0.0) {
            entering[to].push((arc, from, start[from].ln() + p.ln()));
        }
        let likeliest = (0..start.len()).max_by(|&a, &b| start[a].total_cmp(&start[b]));
        let mut initial = Vec::with_capacity(data.count());
        self.visit_densities(data, &data.bounds()[..data.count()], |step, density| {
            let arcs = entering.get(path[step].into() as usize).into_iter().flatten();
            let scores = arcs.map(|&(arc, from, log)| (log + density(arc), start[from], from));
            let best = scores.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
            initial.push(best.map(|best| best.2).or(likeliest).unwrap_or(0) as u32);
        });
        initial
    }

    /// Calls `visit(step, density)` for each of `steps`, where `density` gives an arc's log-density.
    pub(super) fn visit_densities(
        &self,
        data: &Sequences<'_>,
        steps: &[usize],
        mut visit: impl FnMut(usize, &dyn Fn(usize) -> f64),
    ) {
        if let (Some(categorical), Values::Symbols(symbols)) =
            (self.emission().downcast_ref::<Categorical>(), data.values())
        {
            let probs = categorical.probs();
            for &step in steps {
                let symbol = with_codes!(symbols, codes => codes[step].number());
                let log =
                    |arc| probs.get((arc, symbol as usize)).map_or(f64::NEG_INFINITY, |p| p.ln());
                visit(step, &|arc| if symbol.is_nan() { 0.0 } else { log(arc) });
            }
            return;
        }
        let (level, mut block, mut logs) =
            (Runtime::current().level(), Block::default(), Columns::default());
        for steps in steps.chunks(BLOCK_STEPS) {
            block.load(level, data, steps);
            logs.reset(self.emission().states(), steps.len());
            if !block.is_all_absent() {
                self.emission().log_densities(&mut block, &mut logs);
            }
            for (index, &step) in steps.iter().enumerate() {
                let is_absent = block.absent().binary_search(&index).is_ok();
                visit(step, &|arc| if is_absent { 0.0 } else { logs.column(arc)[index] });
            }
        }
    }

    /// The arcs along `path`, from the labelled initial states or else the most probable ones.
    pub(crate) fn arc_path<T: StateIndex>(&self, data: &Sequences<'_>, path: &[T]) -> ArcPath {
        const TASK: usize = 1 << 16;
        let mut initial = self.best_initial_states(data, path);
        if let Some(left) = data.states_left() {
            let known = initial.iter_mut().zip(data.ranges().map(|steps| left[steps.start]));
            known.filter(|(_, known)| *known != UNLABELLED).for_each(|(best, known)| *best = known);
        }
        let (chain, mut arcs) = (self.chain(), crate::memory::zeros::<u32>(path.len()));
        let is_full = chain.arc_count() == chain.states().pow(2);
        let tasks = arcs.chunks_mut(TASK).zip((0..).step_by(TASK));
        let broken = Runtime::current().map(tasks, |(arcs, first)| {
            let (end, states, mut broken) = (first + arcs.len(), chain.states(), Vec::new());
            for sequence in data.locate(first).0..=data.locate(end - 1).0 {
                let whole = data.range(sequence);
                let steps = whole.start.max(first)..whole.end.min(end);
                let mut from = match steps.start == whole.start {
                    true => initial[sequence] as usize,
                    false => path[steps.start - 1].into() as usize,
                };
                let mut is_broken = false;
                for (out, &to) in arcs[steps.start - first..].iter_mut().zip(&path[steps]) {
                    let to = to.into() as usize;
                    let arc =
                        if is_full { Some(from * states + to) } else { chain.arc_index(from, to) };
                    (*out, from) = (arc.unwrap_or(0) as u32, to);
                    is_broken |= arc.is_none();
                }
                broken.extend(is_broken.then_some(sequence));
            }
            broken
        });
        ArcPath { arcs, broken: broken.concat() }
    }
}
