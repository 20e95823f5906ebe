//! The update of a chain that starts in its own stationary distribution π.
//!
//! It maximises `Σ starts · ln π(A) + Σ moves · ln A`, which has no closed form. Each round is a
//! Gauss-Newton step with a line search. The starts may far outweigh the moves, but act only through
//! the K numbers of π, so their curvature is taken in full from a K×K system. A round costs O(K³).

use ndarray::{Array1, Array2, Axis};

use super::{Frozen, Priors, Statistics, Ties};
use crate::{Chain, Hmm, Result, Runtime};

const MOST_ROUNDS: usize = 1000;
/// A step that promises less than this for each count is lost in rounding.
const LEAST_GAIN: f64 = 1e-13;
/// A step keeps this share of each probability: π may need a move that the data never shows.
const LEAST_SHARE: f64 = 0.1;
/// No arc is lost, so that π stays unique.
const LEAST_PROBABILITY: f64 = 1e-100;
/// Imaginary moves for each start, which give a row without counts some curvature.
const DAMPING: f64 = 1e-6;

impl Chain {
    /// The same transitions, started in [`Chain::stationary`].
    pub(crate) fn with_stationary_start(&self) -> Result<Self> {
        self.with_distributions(self.stationary()?, self.probs().to_vec(), None)
    }
}

impl Hmm {
    /// The same model, started in the stationary distribution of its chain, which has no end.
    pub(crate) fn with_stationary_start(&self) -> Result<Self> {
        self.with_parameters(self.chain().with_stationary_start()?, self.shared_emission())
    }

    /// [`Hmm::updated`], for a model whose start is stationary and must stay so.
    pub(crate) fn updated_stationary(
        &self,
        statistics: &Statistics,
        priors: &Priors,
        frozen: &Frozen,
        ties: &Ties,
    ) -> Result<Self> {
        let emission = self.updated(statistics, priors, frozen)?.shared_emission();
        let counts = Counts::new(self.chain(), statistics, priors, frozen, ties);
        self.with_parameters(counts.best_chain(self.chain())?, emission)
    }
}

/// What the objective is made of, with any pseudocounts.
struct Counts<'a> {
    /// Gives the arcs their positions.
    outline: &'a Chain,
    starts: Array1<f64>,
    rows: Vec<Row>,
}

/// The free entries of a row of transitions, which tied `states` share.
struct Row {
    states: Vec<usize>,
    entries: Vec<Entry>,
    /// What the frozen entries leave.
    room: f64,
    total: f64,
}

struct Entry {
    /// Its place among the arcs of each of the row's states.
    place: usize,
    to: usize,
    count: f64,
}

/// A chain with a stationary start, and its objective.
struct Point {
    chain: Chain,
    height: f64,
}

/// A number for each entry of each row.
type ByEntry = Vec<Vec<f64>>;

impl<'a> Counts<'a> {
    fn new(
        outline: &'a Chain,
        statistics: &Statistics,
        priors: &Priors,
        frozen: &Frozen,
        ties: &Ties,
    ) -> Self {
        let size = outline.states();
        let row = |leader: usize| {
            let states = ties.transitions.peers(leader);
            let (mut entries, mut room) = (Vec::new(), 0.0);
            for (place, (to, p)) in outline.arcs_from(leader).enumerate() {
                if p > 0.0 && !frozen.holds("transitions", leader * size + to) {
                    let counts = states.iter().map(|&from| {
                        let seen = statistics.arcs[outline.first_arc(from) + place];
                        seen + priors.transitions.at(from * size + to)
                    });
                    entries.push(Entry { place, to, count: counts.sum::<f64>().max(0.0) });
                    room += p;
                }
            }
            let total = entries.iter().map(|entry| entry.count).sum();
            Row { states, entries, room: room.min(1.0), total }
        };
        let leaders = (0..size).filter(|&state| !ties.transitions.is_follower(state));
        let rows = leaders.map(row).filter(|row| row.entries.len() > 1).collect();
        let starts =
            (0..size).map(|state| (statistics.starts[state] + priors.start.at(state)).max(0.0));
        Self { outline, starts: starts.collect(), rows }
    }

    /// Climbs from `chain`, and so never returns a worse one.
    fn best_chain(&self, chain: &Chain) -> Result<Chain> {
        let total = self.starts.sum() + self.rows.iter().map(|row| row.total).sum::<f64>();
        let (least, runtime) = (LEAST_GAIN * total, Runtime::current());
        let mut best = self.point(chain.clone());
        for _ in 0..MOST_ROUNDS {
            runtime.go_on()?;
            let (step, slope) = self.step(&best.chain);
            match self.line_search(&best, &step, slope, least)? {
                Some(better) => best = better,
                None => break,
            }
        }
        Ok(best.chain)
    }

    /// A point along `step` that gains a fair part of what `slope` promises.
    fn line_search(
        &self,
        from: &Point,
        step: &ByEntry,
        slope: f64,
        least: f64,
    ) -> Result<Option<Point>> {
        let mut length = 1.0;
        while slope.is_finite() && length * slope > least {
            let mut point = self.moved(&from.chain, step, length)?;
            if point.height - from.height > 0.25 * length * slope {
                // Where the objective is still nearly straight, the step was too careful.
                while point.height - from.height > 0.75 * length * slope {
                    length *= 2.0;
                    let further = self.moved(&from.chain, step, length)?;
                    point = if further.height > point.height { further } else { point };
                }
                return Ok(Some(point));
            }
            length *= 0.5;
        }
        Ok(None)
    }

    fn probs<'s>(&self, chain: &'s Chain, row: &'s Row) -> impl Iterator<Item = f64> + Clone + 's {
        let first = self.outline.first_arc(row.states[0]);
        row.entries.iter().map(move |entry| chain.probs()[first + entry.place])
    }

    fn point(&self, chain: Chain) -> Point {
        let term = |(count, p): (f64, f64)| count * p.max(f64::MIN_POSITIVE).ln();
        let starts = self.starts.iter().copied().zip(chain.start().iter().copied());
        let moves = self.rows.iter().flat_map(|row| {
            row.entries.iter().map(|entry| entry.count).zip(self.probs(&chain, row))
        });
        let height = starts.chain(moves).map(term).sum();
        Point { chain, height }
    }

    /// Changes each free probability by `length · step` of itself.
    fn moved(&self, chain: &Chain, step: &ByEntry, length: f64) -> Result<Point> {
        let mut probs = chain.probs().to_vec();
        for (row, step) in self.rows.iter().zip(step) {
            let grown = self.probs(chain, row).zip(step);
            let grown = grown.map(|(p, step)| (p, p * (1.0 + length * step).max(LEAST_SHARE)));
            let sum: f64 = grown.clone().map(|(_, new)| new).sum();
            for (entry, (old, new)) in row.entries.iter().zip(grown) {
                let new = (new / sum * row.room).max(LEAST_PROBABILITY.min(old));
                for &from in &row.states {
                    probs[self.outline.first_arc(from) + entry.place] = new;
                }
            }
        }
        let chain = chain.with_distributions(chain.start().to_vec(), probs, None)?;
        Ok(self.point(chain.with_stationary_start()?.on_arcs_of(self.outline)))
    }

    /// The relative change of each free probability, and the slope of the objective along it.
    fn step(&self, chain: &Chain) -> (ByEntry, f64) {
        let (size, shares) = (chain.states(), chain.start());
        // Column k is how √starts[k] · ln π[k] responds to a flow into each state.
        let roots = self.starts.mapv(f64::sqrt);
        let scale = |state: usize| roots[state] / shares[state].max(f64::MIN_POSITIVE);
        let response = sensitivity(chain) * Array1::from_shape_fn(size, scale);
        let worth = response.dot(&roots);

        let slopes: Vec<_> = self.rows.iter().map(|row| self.slope(chain, row, &worth)).collect();
        let (mut flow, mut spread) = (Array1::zeros(size), Array2::zeros((slopes.len(), size)));
        for (index, (row, slope)) in self.rows.iter().zip(&slopes).enumerate() {
            let total: f64 = slope.ease.iter().sum();
            let changes = slope.change(slope.gradient.iter().copied());
            for ((entry, ease), change) in row.entries.iter().zip(&slope.ease).zip(changes) {
                flow[entry.to] += slope.share * change;
                spread[[index, entry.to]] = slope.share * ease / total.sqrt();
            }
        }
        // How easily the rows together shift flow from state to state. Each row of it sums to 0.
        let ease = laplacian(spread.t().dot(&spread));
        let system = response.t().dot(&ease.dot(&response)) + Array2::<f64>::eye(size);
        let pull = solved(system, flow.dot(&response).insert_axis(Axis(1)));
        let pull = response.dot(&pull.column(0));

        let (mut step, mut total) = (ByEntry::new(), 0.0);
        for (row, slope) in self.rows.iter().zip(&slopes) {
            let forces = row.entries.iter().zip(&slope.gradient);
            let changes = slope.change(forces.map(|(entry, g)| g - slope.share * pull[entry.to]));
            total += changes.iter().zip(&slope.gradient).map(|(change, g)| change * g).sum::<f64>();
            step.push(changes.iter().zip(self.probs(chain, row)).map(|(c, p)| c / p).collect());
        }
        (step, total)
    }

    /// `worth` is what a flow into each state adds to the term of the starts.
    fn slope(&self, chain: &Chain, row: &Row, worth: &Array1<f64>) -> Slope {
        let share: f64 = row.states.iter().map(|&state| chain.start()[state]).sum();
        let entries = || row.entries.iter().zip(self.probs(chain, row));
        let mean = entries().map(|(entry, p)| p * worth[entry.to]).sum::<f64>() / row.room;
        let (cost, damping) = (row.total / row.room, DAMPING * self.starts.sum());
        let (gradient, ease) = entries()
            .map(|(entry, p)| {
                let gain = share * (worth[entry.to] - mean);
                // At the maximum, this curvature is at least that of the entry's own count.
                (entry.count / p + gain - cost, p / (cost + (-gain).max(0.0) + damping * share))
            })
            .unzip();
        Slope { share, gradient, ease }
    }
}

/// The objective near one row.
struct Slope {
    /// The stationary share of the row's states.
    share: f64,
    gradient: Vec<f64>,
    /// One over each entry's curvature.
    ease: Vec<f64>,
}

impl Slope {
    /// How the entries give way to `forces`, while they keep their sum.
    fn change(&self, forces: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
        let pairs = forces.zip(&self.ease);
        let mean = pairs.clone().map(|(force, ease)| force * ease).sum::<f64>()
            / self.ease.iter().sum::<f64>();
        pairs.map(|(force, ease)| (force - mean) * ease).collect()
    }
}

/// The matrix Z for which a change dA of the transitions changes π by `π · dA · Z`.
pub(super) fn sensitivity(chain: &Chain) -> Array2<f64> {
    let (size, shares) = (chain.states(), chain.start());
    let hub = (0..size).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0);
    // I − A is singular, so visits are counted only until the chain reaches its commonest state.
    let mut system = laplacian(chain.transitions());
    system.row_mut(hub).fill(0.0);
    system.column_mut(hub).fill(0.0);
    system[[hub, hub]] = 1.0;
    let excess = |(from, to): (usize, usize)| match from == hub {
        true => 0.0,
        false => f64::from(from == to) - shares[to],
    };
    solved(system, Array2::from_shape_fn((size, size), excess))
}

/// Minus the matrix, with the diagonal that makes each row sum to 0. Adding up the other entries
/// keeps the digits that subtraction would lose.
fn laplacian(mut matrix: Array2<f64>) -> Array2<f64> {
    for (index, mut row) in matrix.rows_mut().into_iter().enumerate() {
        row[index] = 0.0;
        row[index] = -row.sum();
    }
    -matrix
}

/// `system⁻¹ · right`. The system is diagonally dominant or positive definite, so needs no pivoting.
fn solved(mut system: Array2<f64>, mut right: Array2<f64>) -> Array2<f64> {
    for pivot in 0..system.nrows() {
        let divisor = system[[pivot, pivot]];
        let (own, own_right) = (&system.row(pivot) / divisor, &right.row(pivot) / divisor);
        for row in 0..system.nrows() {
            let factor = system[[row, pivot]];
            system.row_mut(row).scaled_add(-factor, &own);
            right.row_mut(row).scaled_add(-factor, &own_right);
        }
        system.row_mut(pivot).assign(&own);
        right.row_mut(pivot).assign(&own_right);
    }
    right
}
