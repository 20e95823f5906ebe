//! Which states a chain can reach, and whether it can ever forget where it started.

use super::Chain;

impl Chain {
    /// For each state, the fewest moves that lead to it from one of `sources`.
    fn distances(&self, sources: impl Iterator<Item = usize>) -> Vec<Option<usize>> {
        let (mut distances, mut queue) = (vec![None; self.states()], sources.collect::<Vec<_>>());
        queue.iter().for_each(|&state| distances[state] = Some(0));
        let mut next = 0;
        while let Some(&from) = queue.get(next).filter(|_| queue.len() < self.states()) {
            for (to, _) in self.arcs_from(from) {
                if distances[to].is_none() {
                    distances[to] = distances[from].map(|moves| moves + 1);
                    queue.push(to);
                }
            }
            next += 1;
        }
        distances
    }

    /// For each state, whether any path leads to it.
    pub(crate) fn reachable(&self) -> Vec<bool> {
        let starts = (0..self.states()).filter(|&state| self.start()[state] > 0.0);
        self.distances(starts).iter().map(Option::is_some).collect()
    }

    /// Whether the arcs alone show that the start is remembered for ever: the chain can stay in two
    /// states that do not both lead to each other, or it moves in a fixed rhythm. It may miss cases.
    pub(crate) fn never_forgets(&self) -> bool {
        let live = self.reachable();
        let mut stays =
            (0..self.states()).filter(|&state| live[state] && self.transition(state, state) > 0.0);
        if let Some(first) = stays.next() {
            let leads = |from: usize, to: usize| self.distances([from].into_iter())[to].is_some();
            return stays
                .next_back()
                .is_some_and(|last| !leads(first, last) || !leads(last, first));
        }
        self.rhythm().is_some()
    }

    /// The period, if it is above 1, and each state's place in it: every move leads to the next.
    pub(crate) fn rhythm(&self) -> Option<(usize, Vec<usize>)> {
        let (distances, mut period) = (self.distances([0].into_iter()), 0);
        for (from, to, _) in self.arcs() {
            period = greatest_common_divisor(period, distances[from]? + 1 - distances[to]?);
            if period == 1 {
                break;
            }
        }
        (period > 1).then(|| (period, distances.iter().map(|d| d.unwrap_or(0) % period).collect()))
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
