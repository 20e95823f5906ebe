//! What the searches share: they try points of a [`Space`], and remember the best.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::method::{Goal, Improver};
use super::run::Settings;
use super::soundness;
use crate::train::Space;
use crate::{Error, Hmm, Result};

/// A search needs some thousands of passes over the data for each parameter.
const MOST_PARAMETERS: usize = 1000;

/// A way to choose the points to try.
pub(super) trait Strategy: Send {
    /// Tries one iteration's worth of points.
    fn explore(&mut self, landscape: &mut Landscape, goal: &Goal<'_>) -> Result<()>;

    /// Roughly how far the objective still varies among the points that are being tried.
    fn unrest(&self) -> f64;
}

pub(super) struct Landscape {
    space: Space,
    pub rng: ChaCha8Rng,
    /// The best point so far, and its objective.
    pub best: (Vec<f64>, f64),
    /// The model there, and its log-likelihood.
    found: (Hmm, f64),
}

impl Landscape {
    /// The objective at `point`; −∞ where there is no model, or it rules out the data.
    pub fn height(&mut self, goal: &Goal<'_>, point: &[f64]) -> Result<f64> {
        let Ok(model) = self.space.model(point) else { return Ok(f64::NEG_INFINITY) };
        let model = goal.settings.started(model)?;
        let score = match goal.pass().log_likelihood(&model) {
            Err(Error::Impossible { .. }) => return Ok(f64::NEG_INFINITY),
            score => score?,
        };
        let objective = goal.objective(&model, score);
        if objective > self.best.1 {
            (self.best, self.found) = ((point.to_vec(), objective), (model, score));
        }
        Ok(objective)
    }
}

pub(super) struct Explorer<S> {
    landscape: Landscape,
    strategy: S,
}

impl<S: Default> Explorer<S> {
    pub fn new(start: usize, model: &Hmm, settings: Settings<'_>) -> Result<Self> {
        let space = Space::new(model, &settings.unfree(), settings.ties);
        let (method, parameters) = (settings.method, space.dimensions());
        if model.hidden_parameters(settings.frozen) > 0 {
            return Err(Error::Option(format!(
                "method {method} can change only the built-in families; \
                 freeze the emission, or use baum-welch"
            )));
        } else if parameters > MOST_PARAMETERS {
            return Err(Error::Option(format!(
                "method {method} takes at most {MOST_PARAMETERS} free parameters, not \
                 {parameters}; use baum-welch"
            )));
        }
        let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
        // The starts use the streams from 0 up.
        rng.set_stream(!(start as u64));
        let best = (vec![0.0; parameters], f64::NEG_INFINITY);
        let found = (model.clone(), f64::NEG_INFINITY);
        Ok(Self { landscape: Landscape { space, rng, best, found }, strategy: S::default() })
    }
}

impl<S: Strategy> Improver for Explorer<S> {
    fn score(&mut self, goal: &Goal<'_>, model: &Hmm, _: bool) -> Result<f64> {
        // An update is what checks that the priors fit the model.
        match goal.updated(model, &goal.pass().statistics(model)?) {
            Ok(_) | Err(Error::Collapsed { .. }) => {}
            Err(error) => return Err(error),
        }
        let score = goal.pass().log_likelihood(model)?;
        self.landscape.best.1 = goal.objective(model, score);
        self.landscape.found = (model.clone(), score);
        Ok(score)
    }

    fn improve(&mut self, goal: &Goal<'_>, _: &Hmm, _: f64, _: bool) -> Result<(Hmm, f64)> {
        if !self.landscape.best.0.is_empty() {
            self.strategy.explore(&mut self.landscape, goal)?;
        }
        let (model, score) = self.landscape.found.clone();
        match soundness::collapsed_state(&model.over_emitters()) {
            Some(state) => Err(model.name_states(Error::Collapsed { state: state.into() })),
            None => Ok((model, score)),
        }
    }

    fn unrest(&self) -> f64 {
        self.strategy.unrest()
    }
}
