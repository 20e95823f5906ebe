//! Data drawn from a model.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::emission::{draw, running_sums};
use crate::{Categorical, Chain, Error, Hmm, Result, Runtime, Sequences};

/// Observations, with the states that emitted them.
#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    /// Symbols for a categorical model, and numbers for any other.
    pub observations: Sequences<'static>,
    /// One state per step.
    pub states: Vec<u32>,
    /// If the model emits on transitions, the state before each sequence's first step.
    pub initial_states: Option<Vec<u32>>,
}

impl Hmm {
    /// Draws one sequence of `length` steps. The same seed gives the same sample on every machine.
    ///
    /// A chain with end probabilities may stop earlier.
    ///
    /// # Errors
    /// If `length` is 0, or the emission cannot be sampled.
    pub fn sample(&self, length: usize, seed: u64) -> Result<Sample> {
        self.sample_many(&[length], seed)
    }

    /// Draws one sequence for each of `lengths`, like [`Hmm::sample`].
    ///
    /// # Errors
    /// If there is no length, one is 0, or the emission cannot be sampled.
    pub fn sample_many(&self, lengths: &[usize], seed: u64) -> Result<Sample> {
        let steps = lengths.iter().fold(0_usize, |sum, &length| sum.saturating_add(length));
        if self.chain().end().is_none() {
            make_sure_of_room(steps, 4 + 8 * self.emission().width())?;
        }
        let (mut states, lengths) = self.over_emitters().chain().sample(lengths, seed)?;
        let categorical = self.emission().downcast_ref::<Categorical>();
        let observations = if let Some(emission) = categorical.filter(|_| self.order() > 0) {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            rng.set_stream(1);
            Sequences::symbols(emission.sample_in_context(&states, &lengths, &mut rng))
        } else if categorical.is_some() {
            Sequences::symbols(self.emit(&states, seed, |symbol| symbol as u32)?)
        } else {
            Sequences::numbers(self.emit(&states, seed, |number| number)?, self.emission().width())
        };
        let observations = observations?.with_lengths(lengths)?;
        let initial_states = self.plan().arcs.as_ref().map(|arcs| {
            let initial = observations.ranges().map(|steps| arcs[states[steps.start] as usize].0);
            let initial = initial.collect();
            states.iter_mut().for_each(|state| *state = arcs[*state as usize].1);
            initial
        });
        Ok(Sample { observations, states, initial_states })
    }

    /// Draws what each state emits. Every stretch has a random stream of its own, so that threads
    /// can share the work.
    fn emit<T: Clone + Default + Send>(
        &self,
        states: &[u32],
        seed: u64,
        convert: impl Fn(f64) -> T + Sync,
    ) -> Result<Vec<T>> {
        const STRETCH: usize = 1 << 14;
        let width = self.emission().width();
        let mut values = vec![T::default(); states.len() * width];
        let stretches = states.chunks(STRETCH).zip(values.chunks_mut(STRETCH * width)).zip(1..);
        let results = Runtime::current().map(stretches, |((states, values), stream)| {
            let (mut rng, mut row) = (ChaCha8Rng::seed_from_u64(seed), vec![0.0; width]);
            rng.set_stream(stream);
            for (&state, out) in states.iter().zip(values.chunks_exact_mut(width)) {
                self.emission().sample(state as usize, &mut rng, &mut row)?;
                out.iter_mut().zip(&row).for_each(|(out, &value)| *out = convert(value));
            }
            Ok(())
        });
        results.into_iter().collect::<Result<()>>().map_err(|error| self.name_states(error))?;
        Ok(values)
    }
}

impl Chain {
    /// Draws the states of one sequence for each of `limits`, end to end, and returns them with
    /// the sequences' lengths: the limits, unless end probabilities stopped them earlier.
    ///
    /// # Errors
    /// If there is no limit, or one is 0.
    pub fn sample(&self, limits: &[usize], seed: u64) -> Result<(Vec<u32>, Vec<usize>)> {
        if limits.is_empty() || limits.contains(&0) {
            return Err(Error::Option(
                "a sample needs at least one sequence, of at least one step".into(),
            ));
        }
        let choices = |state: usize| {
            let stop = self.end().map(|end| (None, end[state]));
            let (targets, probs): (Vec<_>, Vec<_>) =
                self.arcs_from(state).map(|(to, p)| (Some(to), p)).chain(stop).unzip();
            (targets, running_sums(&probs, probs.len()))
        };
        let (start, mut rng) =
            (running_sums(self.start(), self.states()), ChaCha8Rng::seed_from_u64(seed));
        let rows: Vec<_> = (0..self.states()).map(choices).collect();
        let (mut states, mut lengths) = (Vec::new(), Vec::new());
        if self.end().is_none() {
            let steps = limits.iter().fold(0_usize, |sum, &limit| sum.saturating_add(limit));
            make_sure_of_room(steps, 4)?;
            states.reserve_exact(steps);
        }
        for &limit in limits {
            let (first, mut next) = (states.len(), Some(draw(&start, &mut rng)));
            while let Some(state) = next.filter(|_| states.len() - first < limit) {
                states.push(state as u32);
                next = rows[state].0[draw(&rows[state].1, &mut rng)];
            }
            lengths.push(states.len() - first);
        }
        Ok((states, lengths))
    }
}

fn make_sure_of_room(steps: usize, bytes_per_step: usize) -> Result<()> {
    let room = Vec::<u8>::new().try_reserve_exact(steps.saturating_mul(bytes_per_step));
    room.map_err(|_| Error::Option(format!("a sample of length {steps} does not fit in memory")))
}
