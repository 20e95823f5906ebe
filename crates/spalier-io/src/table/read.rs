//! Reads the chosen columns of one or more tables.

use std::ops::Range;

use super::Table;
use super::blocks::Blocks;
use super::layout::Layout;
use super::rows::{RowRules, Wanted};
use crate::columns::{self, Column, DataError, FamilyName, Grouping, Target, Text, Values};
use crate::pipeline::in_order;
use crate::{Dataset, Input, LineMap, Origin, Place, Problem, ReadOptions, Result};

/// Reads tables into sequences: one for each file, or one for each id in each file.
///
/// The first table settles which columns are used and their types. Only those columns are parsed,
/// and the text is not kept unless it comes from a pipe. The [`Table`]s can echo their rows.
pub fn read_tables(
    inputs: impl IntoIterator<Item = Result<Input>>,
    options: &ReadOptions<'_>,
) -> Result<(Dataset, Vec<Table>)> {
    let (mut tables, mut groupings, mut origin) = (Vec::new(), Vec::new(), Origin::default());
    let (mut columns, mut names) = (Vec::<Column<'static>>::new(), None::<Vec<String>>);
    let (mut first_row, mut labels) = (0, Column::text("", Default::default()));
    let mut states_left = None::<Text>;
    let mut weights = Column::numbers("", Vec::new());
    for input in inputs {
        let input = input?;
        let options = &ReadOptions {
            columns: names.as_deref().unwrap_or(options.columns),
            ..options.clone()
        };
        if input.head().trim_ascii().is_empty() {
            return Err(input.error(DataError::NoData));
        }
        let (layout, preview) = Layout::detect(input.head(), options).map_err(|line| {
            crate::Place::line(input.name(), line).error(Problem::AmbiguousHeader)
        })?;
        let Roles { chosen, weight, label, left, id } =
            choose(&layout, &preview, options).map_err(|error| input.error(error))?;
        if tables.is_empty() {
            columns
                .extend(chosen.iter().map(|&index| empty_column(&preview[index], options.target)));
        }
        let is_numbers = |column: &Column<'_>| matches!(column.values, Values::Numbers(_));
        let observed = chosen
            .iter()
            .zip(&columns)
            .map(|(&index, column)| Wanted { index, as_numbers: is_numbers(column) });
        let words = label
            .into_iter()
            .chain(left)
            .chain(id)
            .map(|index| Wanted { index, as_numbers: false });
        let weighted = weight.map(|index| Wanted { index, as_numbers: true });
        let wanted: Vec<_> = observed.chain(weighted).chain(words).collect();
        columns.extend(weight.map(|index| Column::numbers(&layout.names[index], Vec::new())));
        columns.extend(label.into_iter().chain(left).map(|_| Column::text("", Default::default())));
        columns.extend(id.map(|index| Column::text(&layout.names[index], Default::default())));

        let observes_every_column =
            chosen.len() + label.iter().chain(&left).count() == layout.names.len();
        let mut table = Table {
            name: input.name().to_owned(),
            text: input.into_stored()?,
            rules: RowRules {
                layout,
                missing: options.missing.clone(),
                observes_every_column,
                observes_first_column: chosen.contains(&0),
            },
            block_rows: vec![first_row],
        };
        let lines = table.read(&wanted, &mut columns)?;
        let rows = lines.items();
        origin.push(&table.name, lines);
        groupings.push(match id.and_then(|_| columns.pop()) {
            Some(ids) => Grouping::by_id(&ids).map_err(|error| {
                origin.place(error.row().map(|row| first_row + row)).error(error)
            })?,
            None => Grouping::from_lengths(vec![rows]),
        });
        if let Some(Values::Text(more)) = left.and_then(|_| Some(columns.pop()?.values)) {
            let all = states_left.get_or_insert_default();
            all.pad(first_row);
            all.append(more);
        }
        if let Some(more) = label.and_then(|_| columns.pop()) {
            labels.values.append(more.values);
        }
        if let Some(more) = weight.and_then(|_| columns.pop()) {
            weights.values.append(more.values);
        }
        if tables.is_empty() && table.names().is_some() {
            names = Some(columns.iter().map(|column| column.name.clone()).collect());
        }
        first_row += rows;
        tables.push(table);
    }
    let grouping = Grouping::concatenate(groupings);
    let mut dataset = Dataset::from_columns(columns, names, grouping, origin, options)?;
    if let (Some(_), Values::Text(labels)) = (options.labels, labels.values) {
        states_left.iter_mut().for_each(|left| left.pad(first_row));
        dataset.set_labels(labels, states_left, options)?;
    }
    if let (Some(_), Values::Numbers(rows)) = (options.weights, weights.values) {
        let weights = columns::sequence_weights(&rows, &dataset.grouping);
        dataset.weights =
            Some(weights.map_err(|error| dataset.origin.place(error.row()).error(error))?);
    }
    Ok((dataset, tables))
}

/// The positions of the columns of observations, of weights, of labels, of states left and of ids.
struct Roles {
    chosen: Vec<usize>,
    weight: Option<usize>,
    label: Option<usize>,
    left: Option<usize>,
    id: Option<usize>,
}

fn choose(
    layout: &Layout,
    preview: &[Column<'_>],
    options: &ReadOptions<'_>,
) -> Result<Roles, DataError> {
    let names = &layout.names;
    let results = sampled_states(names);
    let id = match options.by {
        Some(name) => Some(columns::find_column(names, name)?),
        None => (!results.is_empty()).then_some(0),
    };
    let label = options.labels.map(|name| columns::find_column(names, name)).transpose()?;
    let weight = options.weights.map(|name| columns::find_column(names, name)).transpose()?;
    let left = label
        .filter(|_| options.states_left)
        .and_then(|label| columns::find_states_left(names, label));
    let mut reserved: Vec<usize> =
        results.chain(weight).chain(id).chain(label).chain(left).collect();
    reserved.sort_unstable();
    reserved.dedup();
    // Without a header, the names that a model recorded cannot help.
    let every_position: Vec<String>;
    let mut named = options.columns;
    if layout.header.is_none()
        && named.is_empty()
        && options.target.width() == Some(names.len() - reserved.len())
    {
        every_position =
            (0..names.len()).filter(|i| !reserved.contains(i)).map(|i| names[i].clone()).collect();
        named = &every_position;
    }
    let chosen = columns::choose_columns(preview, named, &reserved, options.target)?;
    let id = id.filter(|id| options.by.is_some() || !chosen.contains(id));
    if let Some(index) = weight.filter(|&i| chosen.contains(&i) || [id, label].contains(&Some(i))) {
        return Err(DataError::ReusedWeights(names[index].clone()));
    }
    match label.into_iter().chain(left).find(|label| chosen.contains(label)) {
        Some(label) => Err(DataError::ObservedLabels(names[label].clone())),
        None => Ok(Roles { chosen, weight, label, left, id }),
    }
}

/// Recognises a sample, decoded or not, by its ids in front and its states behind, and returns the
/// columns that hold states and their probabilities. They are empty for any other table.
fn sampled_states(names: &[String]) -> Range<usize> {
    let is_result =
        |name: &&String| name.ends_with(Table::STATE) || name.contains(Table::PROBABILITY_PREFIX);
    let tail = names.len() - names.iter().rev().take_while(is_result).count();
    match names.iter().rposition(|name| name == Table::STATE) {
        Some(state) if names[0] == Table::SEQUENCE && state >= tail.max(2) => {
            state - usize::from(names[state - 1] == Table::FROM_STATE)..names.len()
        }
        _ => 0..0,
    }
}

/// Symbols are always read as text, so that `01` and `NA` can be among them.
fn empty_column(preview: &Column<'_>, target: Target<'_>) -> Column<'static> {
    let as_numbers = match target.family() {
        Some(family) => family != FamilyName::Categorical,
        None => !matches!(&preview.values, Values::Text(text) if !columns::is_mostly_numbers(text)),
    };
    Column { name: preview.name.clone(), values: Wanted { index: 0, as_numbers }.no_values() }
}

impl Table {
    /// Appends the `wanted` cells of every row to `columns`.
    fn read(&mut self, wanted: &[Wanted], columns: &mut [Column<'static>]) -> Result<LineMap> {
        let Self { name, text, rules, block_rows } = self;
        let at = |line, problem| Place::line(name, line).error(problem);
        let (mut lines, mut line) = (LineMap::default(), rules.layout.body_line);
        let (mut doubtful_line, mut summary) = (None, None);
        let blocks = Blocks::new(text.open()?, &rules.layout)?;
        let parse = |block: Result<Vec<u8>>| block.map(|block| rules.parse(&block, wanted));
        in_order(blocks, parse, |parsed| {
            let parsed = parsed?.map_err(|(offset, problem)| at(line + offset, problem))?;
            if parsed.lines.items() > 0 {
                doubtful_line.map_or(Ok(()), |line| Err(at(line, Problem::EmptyRow)))?;
                summary = parsed
                    .summary
                    .map(|(offset, label)| at(line + offset, Problem::SummaryRow(label)));
            }
            doubtful_line =
                doubtful_line.or(parsed.extent.doubtful_line.map(|offset| line + offset));
            columns
                .iter_mut()
                .zip(parsed.values)
                .for_each(|(column, values)| column.values.append(values));
            lines.append(&parsed.lines, line);
            line += parsed.extent.lines;
            block_rows.push(block_rows[0] + lines.items());
            Ok(())
        })?;
        if lines.items() == 0 {
            return Err(Place::file(name).error(DataError::NoData));
        }
        summary.map_or(Ok(lines), Err)
    }
}
