//! A model from the tree of its file.

use std::sync::Arc;

use ndarray::{Array, Array2, ArrayD, Axis, Dimension, Ix2, Ix3};

use super::field::{Fault, Field, Names, Read, unknown};
use super::node::Node;
use super::{FORMAT_NAME, FORMAT_VERSION};
use crate::arcs::arc_names;
use crate::{
    Categorical, Chain, Covariance, Emission, EmitOn, Error, Gaussian, GaussianMixture, Hmm,
    Multinomial, Poisson,
};

const KEYS: [&str; 9] =
    ["format", "states", "labels", "columns", "emit_on", "start", "transitions", "end", "emission"];

pub(super) const MOST_PROBS: usize = 1 << 28;

type ReadFamily = fn(&Part<'_>) -> Read<Arc<dyn Emission>>;

/// Each family's name, its keys, and its reader.
const FAMILIES: [(&str, &[&str], ReadFamily); 5] = [
    ("categorical", &["symbols", "order", "probs", "context_probs"], categorical),
    ("multinomial", &["trials", "probs"], multinomial),
    ("poisson", &["rates"], poisson),
    ("gaussian", &["covariance", "means", "covariances"], gaussian),
    ("gaussian_mixture", &["covariance", "weights", "means", "covariances"], mixture),
];

pub(super) fn model(root: &Node) -> Read<Hmm> {
    let root = Field::root(root);
    // First, because a newer format may well have keys that this one does not.
    root.get("format").as_ref().map_or(Ok(()), check_format)?;
    root.allow_only(&KEYS)?;
    let states = Names::read("state", root.get("states"), root.require("transitions")?.len())?;
    let chain = chain(&Part { table: root.clone(), states: &states })?;
    let emit_on = match root.get("emit_on") {
        Some(field) => field.text()?.parse().map_err(|error: Error| field.blame(error))?,
        None => EmitOn::States,
    };
    let arcs = (emit_on == EmitOn::Transitions)
        .then(|| Names::derived("arc", arc_names(&chain, &states.list)));
    let mut model = if root.get("emission").is_none() && arcs.is_none() {
        let names = states.given.then(|| states.list.clone());
        Hmm::observed(chain, names).map_err(|error| root.blame(error))?
    } else {
        let table = root.require("emission")?;
        let emission =
            emission(&Part { table: table.clone(), states: arcs.as_ref().unwrap_or(&states) })?;
        Hmm::emitting_on(emit_on, chain, emission).map_err(|error| table.blame(error))?
    };
    if let Some(field) = root.get("states") {
        let named = model.with_state_names(states.list.clone());
        model = named.map_err(|error| field.blame(error))?;
    }
    if let Some(field) = root.get("labels") {
        model = model.with_labels(field.names()?).map_err(|error| field.blame(error))?;
    }
    if let Some(field) = root.get("columns") {
        let named = model.with_columns(field.names()?);
        model = named.map_err(|error| field.blame(error))?;
    }
    Ok(model)
}

fn check_format(field: &Field<'_>) -> Read<()> {
    let (format, ours) = (field.text()?, format!("{FORMAT_NAME}/{FORMAT_VERSION}"));
    let version = format.strip_prefix(FORMAT_NAME).and_then(|rest| rest.strip_prefix('/'));
    match version.and_then(|version| version.parse::<u64>().ok()) {
        Some(FORMAT_VERSION) => Ok(()),
        Some(version) if version > FORMAT_VERSION => Err(field.blame(format!(
            "the format {format:?} is newer than {ours:?}, which this version reads; upgrade spalier"
        ))),
        _ => Err(field.expected(&format!("{ours:?}"))),
    }
}

/// A table whose parameters have one entry for each state, or for each arc.
struct Part<'a> {
    table: Field<'a>,
    states: &'a Names,
}

impl Part<'_> {
    /// Places a constructor's error at the parameter and state that it names.
    fn place(&self, error: Error) -> Fault {
        let mut field = self.table.clone();
        if let Error::Parameter { name, state, .. } = &error
            && let Some(parameter) = name.split(' ').find_map(|key| self.table.get(key))
        {
            let rows = parameter.entries(self.states).unwrap_or_default();
            let is_named = |row: &(usize, _)| state.as_ref().is_some_and(|s| s.index == row.0);
            field = rows.into_iter().find(is_named).map_or(parameter, |row| row.1);
        }
        let error =
            if self.states.given { error.with_state_names(&self.states.list) } else { error };
        field.blame(error.to_string().replacen("of state", &format!("of {}", self.states.noun), 1))
    }

    fn shared(&self, built: crate::Result<impl Emission>) -> Read<Arc<dyn Emission>> {
        Ok(Arc::new(built.map_err(|error| self.place(error))?))
    }

    fn stacked(&self, field: &Field<'_>) -> Read<ArrayD<f64>> {
        field.stack(&field.every_state(self.states)?)
    }

    /// An array with the axes that `shape` describes. A last axis of length 1 may be left out.
    fn array<D: Dimension>(&self, key: &str, shape: &str) -> Read<Array<f64, D>> {
        let field = self.table.require(key)?;
        let mut array = self.stacked(&field)?;
        if Some(array.ndim() + 1) == D::NDIM {
            array.insert_axis_inplace(Axis(array.ndim()));
        }
        let found = array.shape().to_vec();
        let misshapen = |_| field.fault(format!("expected {shape}, found the shape {found:?}"));
        array.into_dimensionality().map_err(misshapen)
    }

    /// The kind of covariance and its values, for means of the given shape.
    fn covariances(&self, means: &[usize]) -> Read<(Covariance, ArrayD<f64>)> {
        let field = self.table.require("covariances")?;
        // The compact tied shape has no axis of states.
        let mut values = match field.node {
            Node::Table(_) => self.stacked(&field)?,
            _ => field.array()?,
        };
        let one_number_each = values.ndim() + 1 == means.len();
        let kind = match self.table.get("covariance") {
            Some(kind) => kind.text()?.parse().map_err(|e: Error| kind.blame(e))?,
            None if values.ndim() > means.len() => Covariance::Full,
            None if one_number_each && means.last() != Some(&1) => Covariance::Spherical,
            None => Covariance::Diagonal,
        };
        if means.last() == Some(&1) && values.shape() == &means[..means.len() - 1] {
            values.insert_axis_inplace(Axis(values.ndim()));
            if !kind.is_diagonal() {
                values.insert_axis_inplace(Axis(values.ndim()));
            }
        }
        Ok((kind, values))
    }
}

fn chain(part: &Part<'_>) -> Read<Chain> {
    let Part { table, states } = part;
    let start = table.require("start")?.vector(states)?;
    let end = table.get("end").map(|end| end.vector(states)).transpose()?;
    let mut arcs = Vec::new();
    for (from, row) in table.require("transitions")?.by_state(states)? {
        for (to, entry) in row.entries(states)? {
            let probability = entry.number()?;
            if probability != 0.0 {
                arcs.push((from, to, probability));
            }
        }
    }
    Chain::from_arcs(start, arcs, end).map_err(|error| part.place(error))
}

fn emission(part: &Part<'_>) -> Read<Arc<dyn Emission>> {
    let table = &part.table;
    if table.get("family").is_none() {
        let any_key = FAMILIES.iter().flat_map(|family| family.1).copied();
        table.allow_only(&any_key.chain(["family"]).collect::<Vec<_>>())?;
    }
    let field = table.require("family")?;
    let name = field.text()?.to_lowercase().replace(['-', ' '], "_");
    let Some((_, keys, read)) = FAMILIES.iter().find(|family| family.0 == name) else {
        return Err(field.blame(unknown("family", field.text()?, &FAMILIES.map(|f| f.0))));
    };
    table.allow_only(&[&["family"], *keys].concat())?;
    read(part)
}

fn categorical(part: &Part<'_>) -> Read<Arc<dyn Emission>> {
    let field = part.table.require("probs")?;
    let rows = field.every_state(part.states)?;
    let longest = rows.iter().map(Field::len).max().unwrap_or(0);
    let symbols = Names::read("symbol", part.table.get("symbols"), longest)?;
    let shape = Ix2(rows.len(), symbols.list.len());
    // Tables by name let a short file ask for a vast matrix.
    if shape.size_checked().is_none_or(|size| size > MOST_PROBS) {
        return Err(field.fault(format!("states × symbols is over the limit of {MOST_PROBS}")));
    }
    let mut values = Vec::new();
    for row in &rows {
        values.extend(row.vector(&symbols)?);
    }
    let built = Categorical::new(field.shaped(shape, values)?);
    let mut built = match symbols.given {
        true => built.and_then(|built| built.with_symbols(symbols.list)),
        false => built,
    };
    if part.table.get("context_probs").is_some() {
        let context_probs = part.array("context_probs", "states × contexts × symbols")?;
        built = built.and_then(|built| built.with_contexts(context_probs));
    }
    if let (Some(field), Ok(order)) =
        (part.table.get("order"), built.as_ref().map(Categorical::order))
        && field.number()? != order as f64
    {
        return Err(field.fault(match order {
            0 => "an order above 0 needs \"context_probs\"".to_owned(),
            _ => format!("context_probs has the rows of order {order}"),
        }));
    }
    part.shared(built)
}

fn multinomial(part: &Part<'_>) -> Read<Arc<dyn Emission>> {
    let built = Multinomial::new(part.array("probs", "states × columns")?);
    let Some(field) = part.table.get("trials") else {
        return part.shared(built);
    };
    let trials = field.number()?;
    if trials < 0.0 || trials.fract() != 0.0 {
        return Err(field.expected("a whole number, 0 or more"));
    }
    part.shared(built.map(|built| built.with_trials(trials as u64)))
}

fn poisson(part: &Part<'_>) -> Read<Arc<dyn Emission>> {
    part.shared(Poisson::new(part.array("rates", "states × columns")?))
}

fn gaussian(part: &Part<'_>) -> Read<Arc<dyn Emission>> {
    let means: Array2<f64> = part.array("means", "states × columns")?;
    let (kind, covariances) = part.covariances(means.shape())?;
    part.shared(Gaussian::with_covariance(kind, means, covariances))
}

fn mixture(part: &Part<'_>) -> Read<Arc<dyn Emission>> {
    let weights = part.array("weights", "states × components")?;
    let means = part.array::<Ix3>("means", "states × components × columns")?;
    let (kind, covariances) = part.covariances(means.shape())?;
    part.shared(GaussianMixture::with_covariance(kind, weights, means, covariances))
}
