//! A fit's summary as readable tables, and as JSON.

use serde_json::{Value, json};
use spalier::{Estimate, Fit, Status, Summary};

use crate::grid::{Grid, logarithm, probability, quantity};
use crate::model_view::heading;

/// The figures by which fits are compared.
pub fn scores(fit: &Fit) -> Grid {
    let mut grid = Grid::new(1);
    grid.row(&["log-likelihood"], [logarithm(fit.log_likelihood)]);
    grid.row(&["AIC"], [logarithm(fit.aic)]);
    grid.row(&["BIC"], [logarithm(fit.bic)]);
    grid.row(&["parameters"], [fit.parameters]);
    grid.row(&["observations"], [fit.observations]);
    grid
}

/// Adds the rows that say how training ended.
pub fn add_ending(grid: &mut Grid, fit: &Fit) {
    if fit.starts > 1 {
        grid.row(&["starts agreed"], [format!("{} of {}", fit.starts_agreed, fit.starts)]);
    }
    grid.row(&["converged"], [if fit.converged { "yes" } else { "no" }]);
}

/// Returns a heading, the estimates, the states, the scores and any notes.
pub fn describe_summary(fit: &Fit, summary: &Summary) -> String {
    let percent = (summary.level * 1e8).round() / 1e6;
    let (lower, upper) = (format!("{percent}% from"), "to");
    let table = |title: &str, estimates: &[&[Estimate]]| {
        let mut grid = Grid::new(1);
        grid.row(&[title], ["estimate", "std. error", &lower, upper]);
        estimates.concat().iter().for_each(|estimate| add_estimate(&mut grid, estimate));
        grid.to_string()
    };
    let mut occupancy = Grid::new(1);
    occupancy.row(&["state"], ["occupancy"]);
    for (name, &share) in fit.model.state_names().iter().zip(&summary.occupancy) {
        occupancy.row(&[name], [probability(share)]);
    }
    let mut scores = scores(fit);
    add_ending(&mut scores, fit);
    let mut sections = vec![
        heading(&fit.model),
        table("parameter", &[&summary.estimates]),
        table("in the long run", &[&summary.stationary, &summary.dwell_times]),
        occupancy.to_string(),
        scores.to_string(),
    ];
    if !summary.notes.is_empty() {
        let notes = summary.notes.iter().map(|note| note.replace(char::is_control, " ") + "\n");
        sections.push(notes.collect());
    }
    sections.join("\n")
}

fn add_estimate(grid: &mut Grid, estimate: &Estimate) {
    let Estimate { name, value, status, shared_with, .. } = estimate;
    let name = match shared_with.as_slice() {
        [] => name.clone(),
        few @ ([_] | [_, _] | [_, _, _]) => format!("{name} (also {})", few.join(", ")),
        many => format!("{name} (also {} more)", many.len()),
    };
    let cells = match estimate.std_error.zip(estimate.interval) {
        Some((error, (lower, upper))) => {
            let [value, lower, upper] = [*value, lower, upper].map(|x| to_the_error(x, error));
            vec![value, quantity(error), lower, upper]
        }
        None if *status == Status::Boundary && value.abs() < 5e-5 && *value != 0.0 => {
            vec![format!("{value:.0e}"), status.name().into()]
        }
        None => vec![quantity(*value), status.name().into()],
    };
    grid.row(&[&name], cells);
}

/// With more digits than usual if it takes them to show two of the `error`.
fn to_the_error(x: f64, error: f64) -> String {
    match x.abs() {
        size @ 1e-3..1e15 if error > 0.0 && error < 1e-3 * size => {
            format!("{x:.*}", (1.0 - error.log10().floor()).clamp(0.0, 17.0) as usize)
        }
        _ => quantity(x),
    }
}

/// What a summary adds to its fit. A number that is missing or infinite is `null`.
pub fn summary_json(summary: &Summary) -> Value {
    let one = |estimate: &Estimate| {
        json!({
            "name": estimate.name,
            "estimate": estimate.value,
            "std_error": estimate.std_error,
            "lower": estimate.interval.map(|ends| ends.0),
            "upper": estimate.interval.map(|ends| ends.1),
            "status": estimate.status.name(),
            "shared_with": estimate.shared_with,
        })
    };
    let list = |estimates: &[Estimate]| estimates.iter().map(one).collect::<Value>();
    json!({
        "level": summary.level,
        "estimates": list(&summary.estimates),
        "occupancy": summary.occupancy,
        "stationary": list(&summary.stationary),
        "dwell_times": list(&summary.dwell_times),
        "notes": summary.notes,
    })
}
