//! Aligned tables for people to read.

use std::fmt::{self, Display};

use unicode_width::UnicodeWidthStr;

/// Rows of cells. Labels are aligned to the left, and the values after them to the right.
pub struct Grid {
    label_columns: usize,
    rows: Vec<Vec<String>>,
}

impl Grid {
    pub fn new(label_columns: usize) -> Self {
        Self { label_columns, rows: Vec::new() }
    }

    pub fn row(&mut self, labels: &[&str], values: impl IntoIterator<Item = impl ToString>) {
        let labels = labels.iter().map(|label| label.to_string());
        let cells = labels.chain(values.into_iter().map(|value| value.to_string()));
        // Names come from files, and must not steer the terminal.
        self.rows.push(cells.map(|cell| cell.replace(char::is_control, " ")).collect());
    }
}

impl Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &self.rows {
            widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.width().max(*width));
        }
        for row in &self.rows {
            let pad = |(column, cell): (usize, &String)| {
                let padding = " ".repeat(widths[column] - cell.width());
                if column < self.label_columns {
                    format!("{cell}{padding}")
                } else {
                    padding + cell
                }
            };
            writeln!(
                f,
                "{}",
                row.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end()
            )?;
        }
        Ok(())
    }
}

/// Four decimals. Only an exact zero is shown as 0, and only an exact one as 1.
pub fn probability(p: f64) -> String {
    match p {
        0.0 | 1.0 => p.to_string(),
        ..0.00005 => "<0.0001".into(),
        0.99995.. => ">0.9999".into(),
        _ => format!("{p:.4}"),
    }
}

/// Five significant digits, whatever the units.
pub fn quantity(x: f64) -> String {
    match x.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e9 => format!("{x:.*}", (4 - size.log10().floor() as i32).max(0) as usize),
        _ => format!("{x:.4e}"),
    }
}

/// Four decimals, as log-likelihoods are compared by their differences.
pub fn logarithm(x: f64) -> String {
    format!("{x:.4}")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
