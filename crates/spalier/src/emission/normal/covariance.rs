//! The kinds of covariance, and the shapes in which each may be given.

use std::fmt;
use std::str::FromStr;

use ndarray::{ArrayD, Axis};

use crate::{Error, Result, check};

/// How much freedom the covariances of Gaussians have. Training keeps it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Covariance {
    /// Any positive definite matrix.
    #[default]
    Full,
    /// One variance per column, without correlations.
    Diagonal,
    /// One variance for all columns.
    Spherical,
    /// One full matrix for all states, or in a mixture for the components of a state.
    Tied,
}

impl Covariance {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Full, Self::Diagonal, Self::Spherical, Self::Tied];

    /// The name in model files and options.
    pub fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Diagonal => "diagonal",
            Self::Spherical => "spherical",
            Self::Tied => "tied",
        }
    }

    /// Whether only variances are stored.
    pub fn is_diagonal(self) -> bool {
        matches!(self, Self::Diagonal | Self::Spherical)
    }

    /// Checks that stored numbers are of this kind.
    pub(super) fn check(self, covariance: &[f64], first_tied: &[f64]) -> Result<(), String> {
        if let Some(value) = covariance.iter().find(|value| !value.is_finite()) {
            return Err(format!("{value} is not a finite number"));
        }
        match self {
            Self::Spherical if covariance.iter().any(|&variance| variance != covariance[0]) => {
                Err("is spherical, but its variances differ".into())
            }
            Self::Tied if covariance != first_tied => {
                Err("is tied, but differs from the first".into())
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Covariance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Covariance {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let spelled = if name.eq_ignore_ascii_case("diag") { "diagonal" } else { name };
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(spelled)).ok_or_else(
            || {
                Error::Option(format!(
                    "covariance {name:?} is unknown: choose full, diagonal, spherical or tied"
                ))
            },
        )
    }
}

/// Settles the kind, and brings the covariances into the shape in which that kind is stored.
pub(super) fn expand(
    kind: Option<Covariance>,
    means: &[usize],
    given: ArrayD<f64>,
) -> Result<(Covariance, ArrayD<f64>)> {
    let (last, shape) = (means.len() - 1, given.shape().to_vec());
    let (width, matrices) = (means[last], [means, &means[last..]].concat());
    let shared = [&means[..last - 1], &[width, width]].concat();
    let kind = kind.unwrap_or(if shape.len() > means.len() {
        Covariance::Full
    } else {
        Covariance::Diagonal
    });
    let repeat = |given: ArrayD<f64>, axis, shape: &[usize]| {
        given.insert_axis(Axis(axis)).broadcast(shape).expect("the shape was checked").to_owned()
    };
    let stored = match kind {
        Covariance::Full | Covariance::Tied if shape == matrices => given,
        Covariance::Tied if shape == shared => repeat(given, last - 1, &matrices),
        Covariance::Diagonal | Covariance::Spherical if shape == means => given,
        Covariance::Diagonal | Covariance::Spherical if shape == matrices => {
            diagonals(&given, means, kind)?
        }
        Covariance::Spherical if shape == means[..last] => repeat(given, last, means),
        _ => {
            let expected = match kind {
                Covariance::Full => check::shape(&matrices),
                Covariance::Diagonal => check::shape(means),
                Covariance::Spherical => check::shape(&means[..last]),
                Covariance::Tied => check::shape(&shared),
            };
            let (found, means) = (check::shape(&shape), check::shape(means));
            return Err(Error::Shape(format!(
                "covariances is {found}, but means is {means}, so {kind} covariances must be {expected}"
            )));
        }
    };
    Ok((kind, check::filled("covariances", stored)?))
}

fn diagonals(matrices: &ArrayD<f64>, shape: &[usize], kind: Covariance) -> Result<ArrayD<f64>> {
    let (last, mut variances) = (shape.len() - 1, Vec::new());
    for (index, &value) in matrices.indexed_iter() {
        if index[last] == index[last + 1] {
            variances.push(value);
        } else if value != 0.0 {
            let problem = format!("is {kind}, but has {value} off its diagonal");
            return Err(Error::parameter("covariances", index[0], problem));
        }
    }
    Ok(ArrayD::from_shape_vec(shape, variances).expect("one variance per mean"))
}
