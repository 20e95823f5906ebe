//! What the user said about the files.

use crate::columns::Target;
use crate::{Decimal, Missing};

/// How to read data files. The default infers everything.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions<'a> {
    /// What the data is for.
    pub target: Target<'a>,
    /// The columns of observations. If empty, the model's or the only candidate.
    pub columns: &'a [String],
    /// The column whose values tell sequences apart.
    pub by: Option<&'a str>,
    /// The column that holds the state of each row, where it is known.
    pub labels: Option<&'a str>,
    /// Whether a table's first row is a header, where the rows themselves do not show it.
    pub header: Option<bool>,
    /// Whether labels keep their own names, and need not be states of the target's model.
    pub free_labels: bool,
    /// The column that holds the weight of each row's sequence.
    pub weights: Option<&'a str>,
    /// How missing values are spelled.
    pub missing: Missing,
    /// Whether a column `from_state` is read together with the labels, for a fit on transitions.
    pub states_left: bool,
    /// The decimal mark, where the numbers themselves do not show it.
    pub decimal: Option<Decimal>,
}

impl ReadOptions<'_> {
    /// The column names that a header is expected to hold.
    pub(crate) fn expected_names(&self) -> Vec<&str> {
        let columns = self.target.column_names(self.columns).iter();
        columns.map(String::as_str).chain(self.by).chain(self.labels).chain(self.weights).collect()
    }
}
