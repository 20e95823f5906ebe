//! Where a chain spends its time in the long run.

use super::Chain;
use crate::{Error, Result, Runtime};

/// For each node, its arcs to other nodes. Loops are left out: they do not affect the balance.
type Graph = Vec<Vec<(usize, f64)>>;

/// The node from which a sequence begins and to which it ends. State `i` is node `i + 1`.
const ORIGIN: usize = 0;
const UNSEEN: usize = usize::MAX;

/// States that all lead to each other, and that the chain never leaves.
#[derive(Debug, Clone, PartialEq)]
pub struct ClosedClass {
    /// The states, in order.
    pub states: Vec<usize>,
    /// The one stationary distribution on those states.
    pub stationary: Vec<f64>,
    /// The chain returns to a state only after a multiple of this many moves. Above 1, its
    /// distribution may cycle for ever, and `stationary` is the average over a cycle.
    pub period: usize,
    /// The probability of ending up in this class, beginning from `start`.
    pub weight: f64,
}

impl Chain {
    /// Returns the long-run share of steps spent in each state, beginning from `start`.
    ///
    /// For an irreducible chain, periodic or not, this is its one stationary distribution. For a
    /// reducible one, each closed set of states is weighted by the probability of ending up in
    /// it. With `end`, a sequence that stops is followed by a new one.
    ///
    /// Chains of up to a thousand states, and banded ones of any size, are solved directly.
    /// Others are solved by iteration, in memory proportional to their arcs.
    ///
    /// # Errors
    /// If the iteration does not settle, and the chain is too large to be solved directly instead.
    pub fn stationary(&self) -> Result<Vec<f64>> {
        let mut shares = vec![0.0; self.states()];
        for class in self.classes(false)? {
            for (state, share) in class.states.into_iter().zip(class.stationary) {
                shares[state] = class.weight * share;
            }
        }
        Ok(shares)
    }

    /// Returns every closed class, also those that `start` does not lead to, in the order of their
    /// first states. The stationary distributions of the chain are exactly the mixtures of theirs,
    /// and all other states are transient. With `end`, a sequence that stops is followed by a new one.
    ///
    /// # Errors
    /// As for [`Chain::stationary`].
    pub fn closed_classes(&self) -> Result<Vec<ClosedClass>> {
        self.classes(true)
    }

    fn classes(&self, with_unreachable: bool) -> Result<Vec<ClosedClass>> {
        let graph = self.graph();
        let mut labels = vec![UNSEEN; graph.len()];
        let mut finished = explore(&graph, ORIGIN, &mut labels);
        let mut sets = closed_sets(&graph, &finished);
        let mut weights = absorption(&graph, &sets)?;
        if with_unreachable {
            finished.clear();
            for node in 0..graph.len() {
                if labels[node] == UNSEEN {
                    finished.extend(explore(&graph, node, &mut labels));
                }
            }
            sets.extend(closed_sets(&graph, &finished));
            weights.resize(sets.len(), 0.0);
        }
        let (mut position, mut classes) = (vec![UNSEEN; graph.len()], Vec::new());
        for (set, weight) in sets.iter().zip(weights) {
            for (index, &node) in set.iter().enumerate() {
                position[node] = index;
            }
            let within = set.iter().map(|&node| renumbered(&graph[node], &position)).collect();
            let first_state = usize::from(set[0] == ORIGIN);
            let states: Vec<_> = set[first_state..].iter().map(|node| node - 1).collect();
            let has_loop = states.iter().any(|&state| self.transition(state, state) > 0.0);
            classes.push(ClosedClass {
                states,
                stationary: normalised(&log_balance(&within)?[first_state..]),
                period: if has_loop { 1 } else { period(&within, set[0] == ORIGIN) },
                weight,
            });
        }
        classes.sort_by_key(|class| class.states[0]);
        Ok(classes)
    }

    /// Returns the mean number of consecutive steps in each state: infinite if it is never left.
    pub fn dwell_times(&self) -> Vec<f64> {
        // Adding up the ways out keeps the digits that 1 - p(stay) would lose.
        let graph = self.graph();
        graph[1..].iter().map(|arcs| 1.0 / outflow(arcs)).collect()
    }

    fn graph(&self) -> Graph {
        let mut graph = vec![(1..).zip(self.start().iter().copied()).collect::<Vec<_>>()];
        for from in 0..self.states() {
            let moves = self.arcs_from(from).filter(|&(to, _)| to != from);
            let end = self.end().map(|end| (ORIGIN, end[from]));
            graph.push(moves.map(|(to, p)| (to + 1, p)).chain(end).collect());
        }
        for arcs in &mut graph {
            arcs.retain(|&(_, p)| p > 0.0);
        }
        graph
    }
}

fn outflow(arcs: &[(usize, f64)]) -> f64 {
    arcs.iter().fold(0.0, |total, (_, p)| total + p)
}

fn renumbered(arcs: &[(usize, f64)], position: &[usize]) -> Vec<(usize, f64)> {
    arcs.iter().map(|&(to, p)| (position[to], p)).collect()
}

fn reversed(graph: &Graph) -> Graph {
    let mut reversed = vec![Vec::new(); graph.len()];
    for (from, arcs) in graph.iter().enumerate() {
        for &(to, p) in arcs {
            reversed[to].push((from, p));
        }
    }
    reversed
}

/// Walks depth first from `root` over unseen nodes, labels them, and lists them as they finish.
fn explore(graph: &Graph, root: usize, labels: &mut [usize]) -> Vec<usize> {
    let (mut finished, mut stack) = (Vec::new(), vec![(root, graph[root].iter())]);
    labels[root] = root;
    while let Some((node, arcs)) = stack.last_mut() {
        if let Some(&(next, _)) = arcs.find(|arc| labels[arc.0] == UNSEEN) {
            labels[next] = root;
            stack.push((next, graph[next].iter()));
        } else {
            finished.push(*node);
            stack.pop();
        }
    }
    finished
}

/// The greatest common divisor of the lengths of an irreducible graph's cycles. Passing through
/// the origin takes no move.
fn period(graph: &Graph, has_origin: bool) -> usize {
    let (mut depths, mut open, mut period) = (vec![UNSEEN; graph.len()], vec![0], 0);
    depths[0] = 0;
    while let Some(from) = open.pop() {
        let depth = depths[from] + usize::from(!has_origin || from != ORIGIN);
        for &(to, _) in &graph[from] {
            if depths[to] == UNSEEN {
                depths[to] = depth;
                open.push(to);
            }
            let mut gap = depth.abs_diff(depths[to]);
            while gap > 0 {
                (period, gap) = (gap, period % gap);
            }
        }
    }
    period
}

/// The strongly connected components that no arc leaves, among nodes listed as [`explore`] finished
/// them: the second of Kosaraju's two walks.
fn closed_sets(graph: &Graph, finished: &[usize]) -> Vec<Vec<usize>> {
    let mut labels = vec![graph.len(); graph.len()];
    for &node in finished {
        labels[node] = UNSEEN;
    }
    let (backwards, mut classes) = (reversed(graph), Vec::new());
    for &root in finished.iter().rev() {
        if labels[root] == UNSEEN {
            let mut class = explore(&backwards, root, &mut labels);
            let mut arcs = class.iter().flat_map(|&node| &graph[node]);
            if arcs.all(|&(to, _)| labels[to] == root) {
                class.sort_unstable();
                classes.push(class);
            }
        }
    }
    classes
}

/// The probability of ending up in each closed class.
///
/// It is the class's share of visits in a chain that begins again on reaching any of them.
fn absorption(graph: &Graph, classes: &[Vec<usize>]) -> Result<Vec<f64>> {
    if classes.len() == 1 {
        return Ok(vec![1.0]);
    }
    let mut renewing = graph.clone();
    for &node in classes.iter().flatten() {
        renewing[node] = vec![(ORIGIN, 1.0)];
    }
    let mut nodes = explore(&renewing, ORIGIN, &mut vec![UNSEEN; graph.len()]);
    nodes.sort_unstable();
    let mut position = vec![UNSEEN; graph.len()];
    for (index, &node) in nodes.iter().enumerate() {
        position[node] = index;
    }
    let rows = nodes.iter().map(|&node| renumbered(&renewing[node], &position));
    let logs = log_balance(&rows.collect())?;
    let entered = |class: &Vec<usize>| {
        let entries = class.iter().filter_map(|&node| logs.get(position[node]));
        log_total(&entries.copied().collect::<Vec<_>>())
    };
    Ok(normalised(&classes.iter().map(entered).collect::<Vec<_>>()))
}

/// The logarithms, up to a constant, of the stationary distribution of an irreducible graph.
fn log_balance(graph: &Graph) -> Result<Vec<f64>> {
    const MOST_CELLS: usize = 1 << 21;
    const MOST_CELLS_IF_UNSETTLED: usize = 1 << 25;
    const CELLS_PER_ARC: usize = 8;
    let spans = graph.iter().enumerate().flat_map(|(from, arcs)| {
        let span = move |&(to, _): &(usize, f64)| from.abs_diff(to);
        arcs.iter().map(span)
    });
    let (arcs, reach) = spans.fold((0, 0), |(n, reach), span| (n + 1, span.max(reach)));
    let cells = graph.len().saturating_mul(2 * reach + 1);
    if cells <= MOST_CELLS || (reach < 100 && cells <= CELLS_PER_ARC * arcs) {
        return Ok(eliminate(graph, reach));
    }
    // Parts that are all but cut off from each other seem settled, with the shares that they began
    // with. A second beginning gives them away.
    if let Some(logs) = iterate(graph, |_| 1.0)?
        && let Some(again) = iterate(graph, |node| 1.0 + node as f64)?
    {
        let pairs = normalised(&logs).into_iter().zip(normalised(&again));
        if pairs.map(|(share, again)| (share - again).abs()).sum::<f64>() < 1e-7 {
            return Ok(logs);
        }
    }
    if cells <= MOST_CELLS_IF_UNSETTLED {
        return Ok(eliminate(graph, reach));
    }
    let problem = "the stationary distribution was not found: the chain mixes too slowly for \
        iteration, and is too large to be solved directly";
    Err(Error::parameter("transitions", None, problem))
}

/// The elimination of Grassmann, Taksar and Heyman, which never subtracts, within a band.
fn eliminate(graph: &Graph, reach: usize) -> Vec<f64> {
    let count = graph.len();
    let at = |from: usize, to: usize| from * 2 * reach + reach + to;
    let mut band = vec![0.0; count * (2 * reach + 1)];
    for (from, arcs) in graph.iter().enumerate() {
        for &(to, p) in arcs {
            band[at(from, to)] = p;
        }
    }
    let mut outflows = vec![0.0; count];
    for node in (1..count).rev() {
        let low = node.saturating_sub(reach);
        let exits = &band[at(node, low)..at(node, node)];
        outflows[node] = exits.iter().sum::<f64>().max(f64::from_bits(1));
        let exits: Vec<f64> = exits.iter().map(|p| p / outflows[node]).collect();
        for from in low..node {
            let via = band[at(from, node)];
            for (p, exit) in band[at(from, low)..].iter_mut().zip(&exits) {
                *p += via * exit;
            }
        }
    }
    // In logs, since the shares of a long drifting chain span more than the range of f64.
    let mut logs = vec![0.0; count];
    for node in 1..count {
        let inflow = |from: usize| logs[from] + band[at(from, node)].ln();
        let inflows: Vec<f64> = (node.saturating_sub(reach)..node).map(inflow).collect();
        logs[node] = log_total(&inflows) - outflows[node].ln();
    }
    logs
}

/// Gauss-Seidel sweeps on the flow through each node, averaged so that cycles cannot oscillate.
/// Returns `None` if the flows do not settle.
fn iterate(graph: &Graph, first_flow: fn(usize) -> f64) -> Result<Option<Vec<f64>>> {
    const MOST_ARC_VISITS: usize = 2_000_000_000;
    let outflows: Vec<f64> = graph.iter().map(|arcs| outflow(arcs)).collect();
    let mut sources = reversed(graph);
    for (from, p) in sources.iter_mut().flatten() {
        *p /= outflows[*from];
    }
    let arcs: usize = graph.iter().map(Vec::len).sum();
    let (mut flows, runtime) =
        (Vec::from_iter((0..graph.len()).map(first_flow)), Runtime::current());
    for _ in 0..(MOST_ARC_VISITS / arcs).max(100) {
        runtime.go_on()?;
        let before = flows.clone();
        for (node, arcs) in sources.iter().enumerate() {
            flows[node] = arcs.iter().map(|&(from, p)| flows[from] * p).sum();
        }
        let mut settled = true;
        for (flow, before) in flows.iter_mut().zip(before) {
            settled &= (*flow - before).abs() <= 1e-13 * before + f64::MIN_POSITIVE;
            *flow = 0.9 * *flow + 0.1 * before;
        }
        if settled {
            let log_share = |(flow, outflow): (&f64, f64)| flow.ln() - outflow.ln();
            return Ok(Some(flows.iter().zip(outflows).map(log_share).collect()));
        }
    }
    Ok(None)
}

fn log_total(logs: &[f64]) -> f64 {
    let top = logs.iter().copied().fold(f64::MIN, f64::max);
    top + logs.iter().map(|log| (log - top).exp()).sum::<f64>().ln()
}

fn normalised(logs: &[f64]) -> Vec<f64> {
    let total = log_total(logs);
    logs.iter().map(|log| (log - total).exp()).collect()
}
