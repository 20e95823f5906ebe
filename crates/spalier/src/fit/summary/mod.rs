//! A fit's estimates with standard errors and intervals, from the observed information.

mod estimate;
mod information;
mod probe;
mod report;

pub use estimate::{Estimate, Status};

use super::source::Source;
use super::{Fit, Training, labels};
use crate::train::Ties;
use crate::{Error, Frozen, Hmm, Priors, Result, Sequences, Statistics};

/// What a fit was held to, and a summary needs to know.
#[derive(Clone, Debug)]
pub(super) struct Terms {
    /// A model with the zeros that training began with, if there were any.
    pub outset: Option<Hmm>,
    pub priors: Priors,
    /// Looked up in the model.
    pub frozen: Frozen,
    pub ties: Ties,
}

/// The data of a fit, with what [`Training`] was told about it. Plain `&Sequences` convert to it.
#[derive(Clone, Copy, Debug)]
pub struct TrainingData<'a> {
    /// As for [`Training::fit`].
    pub sequences: &'a Sequences<'a>,
    /// As for [`Training::labels`].
    pub labels: Option<&'a [u32]>,
    /// As for [`Training::states_left`].
    pub states_left: Option<&'a [u32]>,
    /// As for [`Training::weights`].
    pub weights: Option<&'a [f64]>,
}

impl<'a> From<&'a Sequences<'_>> for TrainingData<'a> {
    fn from(sequences: &'a Sequences<'_>) -> Self {
        Self { sequences, labels: None, states_left: None, weights: None }
    }
}

/// How well the data determines a [`Fit`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The confidence level of the intervals.
    pub level: f64,
    /// Every parameter but the zeros that training began with, and the correlation that goes with
    /// each covariance. What is tied comes once.
    pub estimates: Vec<Estimate>,
    /// Each state's expected share of the data's steps.
    pub occupancy: Vec<f64>,
    /// Each state's share of the steps in the long run. Empty if
    /// [`Chain::stationary`](crate::Chain::stationary) fails.
    pub stationary: Vec<Estimate>,
    /// Each state's mean number of consecutive steps.
    pub dwell_times: Vec<Estimate>,
    /// Why errors are missing or in doubt, in sentences.
    pub notes: Vec<String>,
}

impl Summary {
    /// The most free parameters that a fit may have to get a summary.
    pub const MOST_PARAMETERS: usize = 1000;

    /// Finds a parameter by its name, or a state's `stationary[Low]` or `dwell_times[Low]`.
    pub fn get(&self, name: &str) -> Option<&Estimate> {
        self.all().find(|estimate| estimate.name == name)
    }

    fn all(&self) -> impl Iterator<Item = &Estimate> {
        self.estimates.iter().chain(&self.stationary).chain(&self.dwell_times)
    }
}

impl Fit {
    /// Standard errors, and intervals at the confidence `level`, given the data that was fitted.
    ///
    /// They follow from the curvature of the log-likelihood plus any log-prior, which takes two
    /// passes over the data for each free parameter.
    ///
    /// ```
    /// use spalier::{Family, Sequences, Training};
    ///
    /// let counts = Sequences::numbers(vec![3.0, 5.0, 2.0, 6.0], 1)?;
    /// let summary = Training::new(1, Family::Poisson).fit(&counts)?.summary(&counts, 0.95)?;
    /// let rate = summary.get("rates[0][0]").unwrap();
    /// assert!((rate.std_error.unwrap() - 1.0).abs() < 1e-6);
    /// # Ok::<(), spalier::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `level` is not between 0 and 1, the family is not built in, there are more than
    /// [`Summary::MOST_PARAMETERS`], or the data does not give the fit's log-likelihood.
    pub fn summary<'a>(&self, data: impl Into<TrainingData<'a>>, level: f64) -> Result<Summary> {
        self.summary_of(data.into(), level)
    }

    fn summary_of(&self, data: TrainingData<'_>, level: f64) -> Result<Summary> {
        let (model, most) = (&self.trained, Summary::MOST_PARAMETERS);
        let refused = |problem| Err(Error::Option(problem));
        crate::emission::require_order_0(model.order(), "standard errors")?;
        if !(level > 0.0 && level < 1.0) {
            return refused(format!("level must be between 0 and 1, such as 0.95, not {level}"));
        } else if !model.has_built_in_family() {
            return refused("only the built-in families have a summary".into());
        } else if self.parameters > most {
            return refused(format!(
                "a summary is limited to {most} free parameters, but this fit has {}; freeze some, \
                 or use fewer states",
                self.parameters
            ));
        }
        let TrainingData { sequences, labels, states_left, weights } = data;
        let training = Training { labels, states_left, weights, ..Training::from_model(model) };
        training.with_source(sequences, |data, source| {
            labels::check(data, model.states())?;
            self.summarise(source, &self.statistics_of(source)?, level)
        })
    }

    /// The statistics of the data, if it is the data that was fitted.
    fn statistics_of(&self, source: &dyn Source) -> Result<Statistics> {
        let slack = 1e-10 * (self.log_likelihood.abs() + source.observations());
        match source.statistics(&self.trained) {
            Ok(found) if (found.log_likelihood() - self.log_likelihood).abs() <= slack => Ok(found),
            Err(Error::Cancelled) => Err(Error::Cancelled),
            _ => Err(Error::Option(
                "the data, its labels or its weights have changed since the fit, as they no longer \
                 give its log-likelihood; fit again"
                    .into(),
            )),
        }
    }
}
