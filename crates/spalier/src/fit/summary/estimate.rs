//! One number, and how well it is known.

use std::f64::consts::SQRT_2;

use crate::train::Support;

/// Whether an [`Estimate`] has a standard error, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has one.
    Estimated,
    /// It was frozen, or follows from what was frozen or zero from the outset.
    Fixed,
    /// It went to the end of its range, where estimates are not normal. The other errors hold it
    /// fixed.
    Boundary,
    /// The likelihood is flat in a direction that changes it.
    Unidentified,
    /// The likelihood curves upwards in a direction that changes it.
    NotAtMaximum,
}

impl Status {
    /// The name in tables and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Estimated => "estimated",
            Self::Fixed => "fixed",
            Self::Boundary => "boundary",
            Self::Unidentified => "unidentified",
            Self::NotAtMaximum => "not at a maximum",
        }
    }
}

/// A parameter, or a number that follows from the parameters.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// Such as `transitions[Low][High]` or `means[0][x]`.
    pub name: String,
    /// Its value in the fitted model.
    pub value: f64,
    /// Present if the status is [`Status::Estimated`].
    pub std_error: Option<f64>,
    /// Likewise. It is symmetric on a scale without ends: the logit of a probability, the
    /// logarithm of a rate or variance, Fisher's z of a correlation.
    pub interval: Option<(f64, f64)>,
    /// Whether there is a standard error, or why not.
    pub status: Status,
    /// The other states that are tied to this parameter.
    pub shared_with: Vec<String>,
}

impl Estimate {
    /// The interval reaches `reach` standard errors to each side.
    pub(super) fn new(
        name: String,
        value: f64,
        support: Support,
        error: Result<f64, Status>,
        reach: f64,
    ) -> Self {
        let end = |offset: f64| match support {
            Support::Real => value + offset,
            Support::Positive => (value * (offset / value).exp()).min(f64::MAX),
            Support::Probability => {
                value / (value + (1.0 - value) * (-offset / (value * (1.0 - value))).exp())
            }
            Support::Correlation => (value.atanh() + offset / (1.0 - value * value)).tanh(),
        };
        Self {
            name,
            value,
            std_error: error.ok(),
            interval: error.ok().map(|error| (end(-reach * error), end(reach * error))),
            status: error.err().unwrap_or(Status::Estimated),
            shared_with: Vec::new(),
        }
    }

    /// The mean dwell time `value`, which is `1 / (1 − stay)`.
    pub(super) fn dwell_time(name: String, value: f64, stay: Option<&Self>) -> Self {
        let time = |stay: f64| (1.0 - stay).recip();
        Self {
            name,
            value,
            std_error: stay.and_then(|stay| stay.std_error).map(|error| error * value * value),
            interval: stay.and_then(|stay| stay.interval).map(|(a, b)| (time(a), time(b))),
            status: stay.map_or(Status::Fixed, |stay| stay.status),
            shared_with: Vec::new(),
        }
    }
}

/// The number of standard deviations about its mean that hold this share of a normal distribution.
pub(super) fn reach(level: f64) -> f64 {
    SQRT_2 * statrs::function::erf::erfc_inv(1.0 - level)
}
