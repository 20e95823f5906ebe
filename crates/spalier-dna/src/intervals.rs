//! Reads the intervals of a BED file, and checks them against the records.

use std::collections::HashMap;
use std::ops::Range;

use spalier_io::{Input, Place, Problem, Result};

use crate::{Assembly, fault};

pub(crate) struct Interval {
    pub record: usize,
    pub positions: Range<usize>,
    pub name: Option<String>,
    pub line: u64,
}

/// Returns the intervals in the order of the records. None is empty, and none overlaps another.
pub(crate) fn read_intervals(input: &mut Input, assembly: &Assembly) -> Result<Vec<Interval>> {
    assembly.check_names()?;
    let names = assembly.records.iter().map(|(name, _)| name.as_str());
    let records: HashMap<&str, usize> = names.zip(0..).collect();
    let mut intervals = Vec::new();
    for (text, line) in input.read_string()?.lines().map(str::trim).zip(1..) {
        let fields = fields(text);
        if holds_interval(&fields, &records) {
            let interval = parse(&fields, line, &records, assembly);
            intervals.push(interval.map_err(|cause| Place::line(input.name(), line).error(cause))?);
        }
    }
    intervals.retain(|interval| !interval.positions.is_empty());
    if intervals.is_empty() {
        return Err(input.error(fault("there are no intervals", "check that this is the BED file")));
    }
    intervals.sort_by_key(|interval| (interval.record, interval.positions.start));
    for pair in intervals.windows(2) {
        if pair[0].record == pair[1].record && pair[1].positions.start < pair[0].positions.end {
            let (earlier, later) = (pair[0].line.min(pair[1].line), pair[0].line.max(pair[1].line));
            return Err(Place::line(input.name(), later).error(fault(
                format!("the interval overlaps that of line {earlier}"),
                "merge or trim them: a base has one label",
            )));
        }
    }
    Ok(intervals)
}

/// Record, start, end and name. A name may hold spaces if tabs separate the fields.
fn fields(line: &str) -> Vec<&str> {
    let mut fields: Vec<_> = line.split('\t').map(str::trim).take(4).collect();
    if fields.len() < 3 || fields[..3].iter().any(|field| field.is_empty() || field.contains(' ')) {
        fields = line.split_whitespace().take(4).collect();
    }
    fields.into_iter().map(|field| field.trim_matches('"')).collect()
}

fn holds_interval(fields: &[&str], records: &HashMap<&str, usize>) -> bool {
    match fields {
        [] => false,
        [first, ..] if records.contains_key(first) => true,
        [first, ..] if first.starts_with('#') || ["track", "browser"].contains(first) => false,
        [_, start, ..] => !start.to_lowercase().ends_with("start"),
        _ => true,
    }
}

fn parse(
    fields: &[&str],
    line: u64,
    records: &HashMap<&str, usize>,
    assembly: &Assembly,
) -> Result<Interval, Problem> {
    const FORM: &str =
        "give BED: a record, a start counted from 0, an end and any name, between tabs";
    let [name, start, end, rest @ ..] = fields else {
        return Err(fault("expected at least three fields", FORM));
    };
    let position = |text: &str| {
        text.parse::<usize>().map_err(|_| fault(format!("{text:?} is not a position"), FORM))
    };
    let (start, end) = (position(start)?, position(end)?);
    let record = *records.get(name).ok_or_else(|| unknown_record(name, assembly))?;
    let length = assembly.records[record].1;
    if end < start {
        return Err(fault(
            format!("the interval ends at {end}, before its start at {start}"),
            FORM,
        ));
    }
    if end > length {
        return Err(fault(
            format!("the interval ends at {end}, but {name:?} has {length} bases"),
            "check that both files are of one assembly",
        ));
    }
    let name = rest.first().filter(|name| !["", "."].contains(name)).map(|&name| name.to_owned());
    Ok(Interval { record, positions: start..end, name, line })
}

fn unknown_record(name: &str, assembly: &Assembly) -> Problem {
    let bare = |name: &str| {
        let unversioned = name.rsplit_once('.').map_or(name, |(accession, _)| accession);
        unversioned.to_lowercase().trim_start_matches("chr").to_owned()
    };
    let hint = match assembly.records.iter().find(|(other, _)| bare(other) == bare(name)) {
        Some((other, _)) => format!("there is {other:?}"),
        None => format!("the first is {:?}", assembly.records[0].0),
    };
    fault(
        format!("no record is named {name:?}; {hint}"),
        "name the records alike in both files, or delete the lines of other records",
    )
}
