//! Where a chain spends its time in the long run.

use super::Chain;

/// For each node, its arcs to other nodes. Loops are left out: they do not affect the balance.
type Graph = Vec<Vec<(usize, f64)>>;

/// The node from which a sequence begins and to which it ends. State `i` is node `i + 1`.
const ORIGIN: usize = 0;
const UNSEEN: usize = usize::MAX;

impl Chain {
    /// Returns the long-run share of steps spent in each state, beginning from `start`.
    ///
    /// For an irreducible chain, periodic or not, this is its one stationary distribution. For a
    /// reducible one, each closed set of states is weighted by the probability of ending up in
    /// it. With `end`, a sequence that stops is followed by a new one.
    ///
    /// Chains of up to a thousand states, and banded ones of any size, are solved directly.
    /// Others are solved by iteration, in memory proportional to their arcs.
    pub fn stationary(&self) -> Vec<f64> {
        let graph = self.graph();
        let classes = closed_classes(&graph);
        let weights = absorption(&graph, &classes);
        let mut shares = vec![0.0; self.states()];
        let mut position = vec![UNSEEN; graph.len()];
        for (class, weight) in classes.iter().zip(weights) {
            for (index, &node) in class.iter().enumerate() {
                position[node] = index;
            }
            let rows = class.iter().map(|&node| renumbered(&graph[node], &position));
            let logs = log_balance(&rows.collect());
            let first_state = usize::from(class[0] == ORIGIN);
            let within = normalised(&logs[first_state..]);
            for (&node, share) in class[first_state..].iter().zip(within) {
                shares[node - 1] = weight * share;
            }
        }
        shares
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

/// The reachable strongly connected components that no arc leaves, by Kosaraju's two walks.
fn closed_classes(graph: &Graph) -> Vec<Vec<usize>> {
    let reachable = explore(graph, ORIGIN, &mut vec![UNSEEN; graph.len()]);
    let mut labels = vec![ORIGIN; graph.len()];
    for &node in &reachable {
        labels[node] = UNSEEN;
    }
    let (backwards, mut classes) = (reversed(graph), Vec::new());
    for &root in reachable.iter().rev() {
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
fn absorption(graph: &Graph, classes: &[Vec<usize>]) -> Vec<f64> {
    if classes.len() == 1 {
        return vec![1.0];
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
    let logs = log_balance(&rows.collect());
    let entered = |class: &Vec<usize>| {
        let entries = class.iter().filter_map(|&node| logs.get(position[node]));
        log_total(&entries.copied().collect::<Vec<_>>())
    };
    normalised(&classes.iter().map(entered).collect::<Vec<_>>())
}

/// The logarithms, up to a constant, of the stationary distribution of an irreducible graph.
fn log_balance(graph: &Graph) -> Vec<f64> {
    const MOST_CELLS: usize = 1 << 21;
    const CELLS_PER_ARC: usize = 8;
    let spans = graph.iter().enumerate().flat_map(|(from, arcs)| {
        let span = move |&(to, _): &(usize, f64)| from.abs_diff(to);
        arcs.iter().map(span)
    });
    let (arcs, reach) = spans.fold((0, 0), |(n, reach), span| (n + 1, span.max(reach)));
    let cells = graph.len().saturating_mul(2 * reach + 1);
    if cells <= MOST_CELLS || (reach < 100 && cells <= CELLS_PER_ARC * arcs) {
        eliminate(graph, reach)
    } else {
        iterate(graph)
    }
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
fn iterate(graph: &Graph) -> Vec<f64> {
    const MOST_ARC_VISITS: usize = 2_000_000_000;
    let outflows: Vec<f64> = graph.iter().map(|arcs| outflow(arcs)).collect();
    let mut sources = reversed(graph);
    for (from, p) in sources.iter_mut().flatten() {
        *p /= outflows[*from];
    }
    let arcs: usize = graph.iter().map(Vec::len).sum();
    let mut flows = vec![1.0; graph.len()];
    for _ in 0..(MOST_ARC_VISITS / arcs).max(100) {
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
            break;
        }
    }
    let log_share = |(flow, outflow): (&f64, f64)| flow.ln() - outflow.ln();
    flows.iter().zip(outflows).map(log_share).collect()
}

fn log_total(logs: &[f64]) -> f64 {
    let top = logs.iter().copied().fold(f64::MIN, f64::max);
    top + logs.iter().map(|log| (log - top).exp()).sum::<f64>().ln()
}

fn normalised(logs: &[f64]) -> Vec<f64> {
    let total = log_total(logs);
    logs.iter().map(|log| (log - total).exp()).collect()
}
