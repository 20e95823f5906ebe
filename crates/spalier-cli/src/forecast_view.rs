//! A forecast as a table, with a row for each sequence and step ahead.

use std::collections::HashSet;

use spalier::ndarray::{Array2, ArrayView2, Axis};
use spalier::{Figure, Forecast, Hmm};
use spalier_io::Table;

/// The cells of a column of a forecast's table, by sequence and step.
pub enum ForecastCells<'a> {
    /// Any numbers.
    Numbers(ArrayView2<'a, f64>),
    /// Whole numbers.
    Whole(ArrayView2<'a, f64>),
    /// Indices of the model's symbols.
    Symbols(Array2<usize>),
}

/// The columns that follow `sequence` and `step`, under distinct names. `observed` names the
/// columns of the data, unless the model's names are to serve.
pub fn forecast_columns<'a>(
    model: &Hmm,
    observed: Option<&[String]>,
    forecast: &'a Forecast,
) -> Vec<(String, ForecastCells<'a>)> {
    use ForecastCells::{Numbers, Symbols, Whole};
    let observed = observed.map_or_else(|| crate::model_view::column_names(model), <[_]>::to_vec);
    let mut columns = Vec::from_iter(forecast.survival().map(|p| ("survival".into(), Numbers(p))));
    for (column, name) in observed.iter().enumerate() {
        for figure in Figure::ALL {
            let Some(values) = forecast.figure(figure) else { continue };
            let kind = if forecast.is_whole(figure, column) { Whole } else { Numbers };
            let cells = kind(values.index_axis_move(Axis(2), column));
            columns.push((format!("{name}_{}", figure.name()), cells));
        }
    }
    if let Some((likeliest, probs)) = forecast.likeliest().zip(forecast.symbol_probs()) {
        columns.push((format!("{}_likeliest", observed[0]), Symbols(likeliest)));
        let symbols = spalier_io::columns::Target::Model(model).symbols().unwrap_or_default();
        for (index, symbol) in symbols.iter().enumerate() {
            let cells = Numbers(probs.index_axis_move(Axis(2), index));
            columns.push((format!("{}_{symbol}", observed[0]), cells));
        }
    }
    for (index, state) in model.state_names().iter().enumerate() {
        let cells = Numbers(forecast.state_probs().index_axis_move(Axis(2), index));
        columns.push((format!("{}{state}", Table::PROBABILITY_PREFIX), cells));
    }
    let mut taken = HashSet::new();
    for (name, _) in &mut columns {
        while !taken.insert(name.clone()) {
            name.push('_');
        }
    }
    columns
}
