//! A trellis as a readable table.

use std::f64::consts::LN_10;

use spalier::{Trellis, TrellisKind};

use crate::grid::Grid;

/// Returns a heading, the table and the totals. Cells hold probabilities, or −log₁₀ if `log10`.
pub fn describe_trellis(trellis: &Trellis, log10: bool) -> String {
    let names = &trellis.state_names;
    let mut grid = Grid::new(2);
    let mut heading: Vec<_> = names.iter().map(|name| format!("{name} ")).collect();
    if trellis.back_pointers.is_some() {
        heading.extend(names.iter().map(|name| format!("{name} from")));
    }
    grid.row(&["step", "seen"], heading);
    for (row, logs) in trellis.logs.rows().into_iter().enumerate() {
        let cell = |(state, &log): (usize, &f64)| {
            let value = match log {
                f64::NEG_INFINITY => "-".to_owned(),
                _ if log10 => format!("{:.3}", 0.0 - log / LN_10).replace("-0.000", "0.000"),
                _ => exponential(log, 6),
            };
            value + if trellis.path[row] as usize == state { "*" } else { " " }
        };
        let source = |from: &Option<u32>| from.map_or("-", |from| &names[from as usize]).to_owned();
        let sources = trellis.back_pointers.iter().flat_map(|table| table.row(row)).map(source);
        let cells = logs.iter().enumerate().map(cell).chain(sources);
        match row.checked_sub(trellis.has_start_row.into()) {
            Some(step) => grid.row(&[&(step + 1).to_string(), &trellis.observations[step]], cells),
            None => grid.row(&["start", ""], cells),
        }
    }

    let mut path: Vec<_> =
        trellis.path.iter().map(|&state| names[state as usize].clone()).collect();
    if trellis.has_start_row {
        path[0] = format!("({})", path[0]);
    }
    let mut totals = Grid::new(2);
    for (name, value) in [
        ("best path (*)", path.join(" ")),
        ("P(path, sequence)", exponential(trellis.log_prob, 10)),
        ("P(sequence)", exponential(trellis.log_likelihood, 10)),
    ] {
        totals.row(&[name], [value]);
    }
    let content = match trellis.kind {
        TrellisKind::Viterbi => "P(best path into the state, observations so far)",
        TrellisKind::Forward => "P(state, observations so far)",
        TrellisKind::Backward => "P(later observations | state)",
        TrellisKind::Posterior => "P(state | all observations)",
    };
    let scale = if log10 { "-log10 " } else { "" };
    format!("{} trellis: {scale}{content}\n\n{grid}\n{totals}", trellis.kind)
}

/// `exp(log)` to at most `digits` significant digits, also beyond the range of `f64`.
fn exponential(log: f64, digits: usize) -> String {
    let decades = (log / LN_10).floor();
    let rounded = format!("{:.*e}", digits - 1, 10_f64.powf(log / LN_10 - decades));
    let (mantissa, carry) = rounded.split_once('e').unwrap_or_default();
    let exponent = decades + f64::from(carry == "1");
    let text = format!("{}e{exponent}", mantissa.trim_end_matches('0').trim_end_matches('.'));
    match text.parse::<f64>() {
        Ok(number) if (-5.0..6.0).contains(&exponent) => number.to_string(),
        _ => text,
    }
}
