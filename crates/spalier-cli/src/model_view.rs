//! A model's parameters as readable tables.

use spalier::ndarray::{ArrayView1, ArrayView2, ArrayViewD, Axis, Ix2};
use spalier::{Categorical, Covariance, Gaussian, GaussianMixture, Hmm, Multinomial, Poisson};

use crate::grid::{Grid, counted, probability, quantity};

/// Beyond this many columns, a matrix is listed as the largest entries of each row.
const MAX_COLUMNS: usize = 20;
const LISTED_ENTRIES: usize = 8;
/// Beyond this many states times contexts, their probabilities are left to the model file.
const MAX_CONTEXT_ROWS: usize = 64;

/// Returns a heading and tables, with blank lines between them.
pub fn describe(model: &Hmm) -> String {
    let states = model.state_names();
    let mut sections = vec![heading(model), occupancy(model, &states).to_string()];
    let arcs = |from| model.chain().arcs_from(from).collect();
    sections.push(distributions("transitions", &states, &states, arcs));
    if !model.is_observed() {
        sections.extend(emission(model, &model.emitter_names()));
    }
    sections.join("\n")
}

/// The names of the model's columns, or stand-ins for them.
pub fn column_names(model: &Hmm) -> Vec<String> {
    let emission = model.emission();
    match (model.columns(), emission.width()) {
        (Some(names), _) => names.to_vec(),
        _ if emission.downcast_ref::<Categorical>().is_some() => vec!["symbol".into()],
        (None, 1) => vec!["x".into()],
        (None, width) => (1..=width).map(|column| format!("x{column}")).collect(),
    }
}

pub fn heading(model: &Hmm) -> String {
    if model.is_observed() {
        return format!("{}, a plain Markov chain\n", counted(model.states(), "state"));
    }
    let emission = model.emission();
    let mut heading =
        format!("{}, {} emissions", counted(model.states(), "state"), emission.family());
    if model.emits_on_transitions() {
        heading += " on transitions";
    } else if model.order() > 0 {
        heading += &format!(" of order {}", model.order());
    }
    let covariance = emission.downcast_ref().map(Gaussian::covariance);
    match covariance.or(emission.downcast_ref().map(GaussianMixture::covariance)) {
        Some(kind) if emission.width() > 1 || kind == Covariance::Tied => {
            heading += &format!(", {kind} covariance")
        }
        _ => {}
    }
    heading + "\n"
}

fn occupancy(model: &Hmm, states: &[String]) -> Grid {
    let chain = model.chain();
    let (stationary, dwell_times) = (chain.stationary(), chain.dwell_times());
    let names = 1 + usize::from(model.labels().is_some());
    let mut grid = Grid::new(names);
    grid.row(
        &["state", "label"][..names],
        ["start", "stationary", "mean dwell"].into_iter().chain(chain.end().map(|_| "end")),
    );
    for (state, name) in states.iter().enumerate() {
        let cells = [
            probability(chain.start()[state]),
            stationary.as_ref().map_or("not found".into(), |shares| probability(shares[state])),
            quantity(dwell_times[state]),
        ];
        let label = model.labels().map_or("", |labels| &labels[state]);
        grid.row(
            &[name, label][..names],
            cells.into_iter().chain(chain.end().map(|end| probability(end[state]))),
        );
    }
    grid
}

/// One distribution over `outcomes` for each state, given by its entries that are not zero.
fn distributions(
    title: &str,
    states: &[String],
    outcomes: &[String],
    entries: impl Fn(usize) -> Vec<(usize, f64)>,
) -> String {
    let is_wide = outcomes.len() > MAX_COLUMNS;
    let mut grid = Grid::new(if is_wide { 2 } else { 1 });
    grid.row(&[title], if is_wide { &[] } else { outcomes });
    for (state, name) in states.iter().enumerate() {
        let mut entries = entries(state);
        if is_wide {
            entries.sort_by(|a, b| b.1.total_cmp(&a.1));
            let entry =
                |&(outcome, p): &(usize, f64)| format!("{} {}", outcomes[outcome], probability(p));
            let mut listed: Vec<_> = entries.iter().take(LISTED_ENTRIES).map(entry).collect();
            if entries.len() > listed.len() {
                listed.push(format!("and {} more", entries.len() - listed.len()));
            }
            grid.row(&[name], [listed.join(", ")]);
        } else {
            let mut row = vec![0.0; outcomes.len()];
            entries.iter().for_each(|&(outcome, p)| row[outcome] = p);
            grid.row(&[name], row.into_iter().map(probability));
        }
    }
    grid.to_string()
}

fn emission(model: &Hmm, states: &[String]) -> Vec<String> {
    let (emission, columns) = (model.emission(), column_names(model));
    let table = |title, outcomes: &[String], probs: ArrayView2<'_, f64>| {
        let entries = |state| {
            probs.row(state).iter().copied().enumerate().filter(|&(_, p)| p > 0.0).collect()
        };
        distributions(title, states, outcomes, entries)
    };
    if let Some(categorical) = emission.downcast_ref::<Categorical>() {
        let plain = table("probs", &categorical.symbols(), categorical.probs());
        [plain].into_iter().chain(contexts(categorical, states)).collect()
    } else if let Some(multinomial) = emission.downcast_ref::<Multinomial>() {
        vec![table("probs", &columns, multinomial.probs())]
    } else if let Some(poisson) = emission.downcast_ref::<Poisson>() {
        let rates = poisson.rates();
        vec![quantities(
            "rates",
            &columns,
            states.iter().zip(rates.rows().into_iter().map(|row| row.to_vec())),
        )]
    } else if let Some(gaussian) = emission.downcast_ref::<Gaussian>() {
        let (means, covariances) = (gaussian.means(), gaussian.covariances());
        let normal = |(state, name): (usize, &String)| Normal {
            name: name.clone(),
            mean: means.index_axis_move(Axis(0), state),
            covariance: covariances.index_axis(Axis(0), state),
        };
        normals(&states.iter().enumerate().map(normal).collect::<Vec<_>>(), &columns)
    } else if let Some(mixture) = emission.downcast_ref::<GaussianMixture>() {
        let (weights, means, covariances) =
            (mixture.weights(), mixture.means(), mixture.covariances());
        let normal = |((state, component), _): ((usize, usize), _)| Normal {
            name: format!("{} #{}", states[state], component + 1),
            mean: means.index_axis_move(Axis(0), state).index_axis_move(Axis(0), component),
            covariance: covariances.index_axis(Axis(0), state).index_axis_move(Axis(0), component),
        };
        let components: Vec<_> =
            (1..=weights.ncols()).map(|component| format!("#{component}")).collect();
        let mut sections = vec![table("weights", &components, weights)];
        sections.extend(normals(&weights.indexed_iter().map(normal).collect::<Vec<_>>(), &columns));
        sections
    } else {
        Vec::new()
    }
}

fn contexts(emission: &Categorical, states: &[String]) -> Option<String> {
    let (probs, symbols) = (emission.context_probs()?, emission.symbols());
    let count = probs.dim().1;
    if states.len() * count > MAX_CONTEXT_ROWS {
        return Some(format!("context_probs: {count} contexts in each state; --json lists them\n"));
    }
    let name = |row: usize| {
        let context = emission.context(row % count).into_iter().map(|symbol| &*symbols[symbol]);
        format!("{} after {}", states[row / count], Vec::from_iter(context).join(" "))
    };
    let entries = |row: usize| {
        let of_symbol = |symbol| (symbol, probs[[row / count, row % count, symbol]]);
        (0..symbols.len()).map(of_symbol).filter(|&(_, p)| p > 0.0).collect()
    };
    let names: Vec<_> = (0..states.len() * count).map(name).collect();
    Some(distributions("context_probs", &names, &symbols, entries))
}

fn quantities<'a>(
    title: &str,
    columns: &[String],
    rows: impl Iterator<Item = (&'a String, Vec<f64>)>,
) -> String {
    let mut grid = Grid::new(1);
    grid.row(&[title], columns);
    rows.for_each(|(name, values)| grid.row(&[name], values.into_iter().map(quantity)));
    grid.to_string()
}

/// One state's or one component's distribution.
struct Normal<'a> {
    name: String,
    mean: ArrayView1<'a, f64>,
    /// A matrix, or its diagonal.
    covariance: ArrayViewD<'a, f64>,
}

impl Normal<'_> {
    fn matrix(&self) -> Option<ArrayView2<'_, f64>> {
        self.covariance.view().into_dimensionality::<Ix2>().ok()
    }

    fn deviations(&self) -> Vec<f64> {
        let variances =
            self.matrix().map_or(self.covariance.view(), |matrix| matrix.into_diag().into_dyn());
        variances.iter().map(|variance| variance.sqrt()).collect()
    }
}

/// Covariances are shown as standard deviations and correlations, which are easier to judge.
fn normals(normals: &[Normal<'_>], columns: &[String]) -> Vec<String> {
    let mut sections = vec![
        quantities(
            "means",
            columns,
            normals.iter().map(|normal| (&normal.name, normal.mean.to_vec())),
        ),
        quantities(
            "std. dev.",
            columns,
            normals.iter().map(|normal| (&normal.name, normal.deviations())),
        ),
    ];
    if (2..=MAX_COLUMNS).contains(&columns.len()) && normals[0].matrix().is_some() {
        let mut grid = Grid::new(2);
        grid.row(&["correlations", ""], &columns[..columns.len() - 1]);
        for normal in normals {
            let deviations = normal.deviations();
            for (row, column_name) in columns.iter().enumerate().skip(1) {
                let correlation = |column| {
                    normal.covariance[[row, column]] / deviations[row] / deviations[column]
                };
                let label = if row == 1 { &normal.name } else { "" };
                grid.row(
                    &[label, column_name],
                    (0..row).map(|column| format!("{:.3}", correlation(column))),
                );
            }
        }
        sections.push(grid.to_string());
    }
    sections
}
