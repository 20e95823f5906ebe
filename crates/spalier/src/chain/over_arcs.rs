//! What a model that emits on transitions needs of its chain.

use super::Chain;

impl Chain {
    /// The chain whose states are this one's arcs. Its start is short of 1 by the probability of
    /// stopping before the first move.
    pub(crate) fn over_arcs(&self) -> Self {
        let start = self.arcs().map(|(from, _, p)| self.start[from] * p).collect();
        let end = self.end().map(|end| self.arcs().map(|(_, to, _)| end[to]).collect());
        let (mut row_starts, mut targets, mut probs) = (vec![0], Vec::new(), Vec::new());
        for (_, to, _) in self.arcs() {
            let next = self.row_starts[to]..self.row_starts[to + 1];
            for arc in next.filter(|&arc| self.probs[arc] > 0.0) {
                targets.push(arc as u32);
                probs.push(self.probs[arc]);
            }
            row_starts.push(probs.len());
        }
        Self { start, end, row_starts: row_starts.into(), targets: targets.into(), probs }
    }

    /// This chain, listed on the arcs of `other`, which include its own. Those that it lacks stay
    /// with probability 0, so that each keeps its place among the distributions.
    pub(crate) fn on_arcs_of(self, other: &Self) -> Self {
        let probs = other.arcs().map(|(from, to, _)| self.transition(from, to)).collect();
        Self { probs, row_starts: other.row_starts.clone(), targets: other.targets.clone(), ..self }
    }
}
