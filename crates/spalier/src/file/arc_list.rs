//! The `.hmm` format: transitions, `---`, the start, `---`, and `+FROM-TO+ {...}` for each arc.

use std::collections::HashMap;

use ndarray::Array2;

use super::field::unknown;
use super::literal::{Cursor, Entry, Parsed, fault, quoted};
use super::read::MOST_PROBS;
use crate::{Categorical, Chain, Error, Hmm, Result, check};

/// In bytes. The names in `+FROM-TO+` have no quotes, so every way to split them is tried.
const LONGEST_NAME: usize = 200;

type Distribution = Vec<Entry<f64>>;

/// Names, in the order in which they first appear.
#[derive(Default)]
struct Names {
    list: Vec<String>,
    positions: HashMap<String, usize>,
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut all = Self::default();
        for name in names {
            if !all.positions.contains_key(name.as_ref()) {
                all.positions.insert(name.as_ref().to_owned(), all.list.len());
                all.list.push(name.as_ref().to_owned());
            }
        }
        all
    }
}

impl Names {
    fn state<T>(&self, entry: &Entry<T>) -> Parsed<usize> {
        self.positions.get(&entry.key).copied().ok_or_else(|| {
            let problem = unknown("state", &entry.key, &self.list);
            fault(entry.line, format!("{problem} (each state needs a row of transitions)"))
        })
    }

    /// Every way to read the start of `text` as `FROM-TO+`, with its length.
    fn arcs_at(&self, text: &str) -> Vec<(usize, usize, usize)> {
        let before = |text: &str, mark: char| {
            let near = text.char_indices().take_while(|&(at, _)| at <= LONGEST_NAME);
            let known = |name: &str| self.positions.get(name).or(self.positions.get(name.trim()));
            let ends = near.filter(|&(_, c)| c == mark);
            ends.filter_map(|(at, _)| Some((*known(&text[..at])?, at + 1))).collect::<Vec<_>>()
        };
        let mut found = Vec::new();
        for (from, middle) in before(text, '-') {
            let targets = before(&text[middle..], '+').into_iter();
            found.extend(targets.map(|(to, end)| (from, to, middle + end)));
        }
        found.retain(|&(_, _, end)| Cursor::new(&text[end..]).accept("{"));
        found
    }
}

pub(super) fn read(text: &str) -> Parsed<Hmm> {
    let cursor = &mut Cursor::new(text);
    let row =
        |cursor: &mut Cursor<'_>| cursor.dictionary("a row of transitions", Cursor::probability);
    let rows = cursor.dictionary("the transitions", row)?;
    let start_line = next_section(cursor, "the start distribution")?;
    let start = cursor.dictionary("the start distribution", Cursor::probability)?;
    let states: Names = rows.iter().map(|row| &row.key).collect();
    let chain = chain(&states, &rows, &start, start_line)?;
    let emissions_line = next_section(cursor, "the emissions")?;

    let mut emissions = emissions(cursor, &states)?;
    let mut used = Vec::new();
    for (from, to, _) in chain.arcs() {
        let name = format!("+{}-{}+", states.list[from], states.list[to]);
        let missing = || fault(emissions_line, format!("the emissions have no entry {name}"));
        let (line, symbols) = emissions.remove(&(from, to)).ok_or_else(missing)?;
        check::distribution("emissions", None, symbols.iter().map(|symbol| symbol.value))
            .map_err(|error| fault(line, format!("{name} {error}")))?;
        used.push(symbols);
    }
    let emission = categorical(&used).map_err(|error| fault(emissions_line, error))?;
    let model = Hmm::on_transitions(chain, emission).and_then(|m| m.with_state_names(states.list));
    model.map_err(|error| fault(1, error))
}

/// Passes a line of dashes, and returns the line on which `what` begins.
fn next_section(cursor: &mut Cursor<'_>, what: &str) -> Parsed<usize> {
    if !cursor.accept("---") {
        return Err(cursor.expected(&format!("a line `---` and then {what}")));
    }
    while cursor.accept("-") {}
    Ok(cursor.line)
}

fn chain(
    states: &Names,
    rows: &[Entry<Distribution>],
    first_states: &Distribution,
    start_line: usize,
) -> Parsed<Chain> {
    let (mut start, mut arcs) = (vec![0.0; rows.len()], Vec::new());
    for (from, row) in rows.iter().enumerate() {
        if row.key.len() > LONGEST_NAME {
            return Err(fault(row.line, format!("a state's name is over {LONGEST_NAME} bytes")));
        }
        for entry in &row.value {
            arcs.push((from, states.state(entry)?, entry.value));
        }
    }
    for entry in first_states {
        start[states.state(entry)?] = entry.value;
    }
    Chain::from_arcs(start, arcs, None).map_err(|error| {
        let line = match &error {
            Error::Parameter { state: Some(state), .. } => rows[state.index].line,
            _ => start_line,
        };
        fault(line, error.with_state_names(&states.list))
    })
}

/// For each pair of states, the line of its entry and its symbols.
type Emissions = HashMap<(usize, usize), (usize, Distribution)>;

fn emissions(cursor: &mut Cursor<'_>, states: &Names) -> Parsed<Emissions> {
    let mut emissions = Emissions::new();
    while !cursor.ahead().is_empty() {
        let (rest, line) = (cursor.ahead(), cursor.line);
        let (from, to, length) =
            match rest.strip_prefix('+').map(|rest| states.arcs_at(rest)).as_deref() {
                Some(&[arc]) => arc,
                Some([_, _, ..]) => {
                    return Err(fault(line, "this +FROM-TO+ fits more than one pair of states"));
                }
                _ if cursor.accept("+-+") => continue,
                _ => {
                    return Err(cursor.expected(
                        "`+FROM-TO+ {`, where FROM and TO are states with a row of transitions",
                    ));
                }
            };
        let name = cursor.skip(1 + length);
        let symbols =
            cursor.dictionary(&format!("the emissions of {name}"), Cursor::probability)?;
        if let Some((first, _)) = emissions.insert((from, to), (line, symbols)) {
            return Err(fault(line, format!("{name} was already given on line {first}")));
        }
    }
    Ok(emissions)
}

fn categorical(rows: &[Distribution]) -> Result<Categorical> {
    let mut names: Vec<&String> = rows.iter().flatten().map(|symbol| &symbol.key).collect();
    // So that the symbol "1" is not at index 0 just because it was written first.
    if names.iter().all(|name| name.parse::<i64>().is_ok()) {
        names.sort_by_cached_key(|name| name.parse::<i64>().ok());
    }
    let symbols: Names = names.into_iter().collect();
    if rows.len().saturating_mul(symbols.list.len()) > MOST_PROBS {
        return Err(Error::File(format!("arcs × symbols is over the limit of {MOST_PROBS}")));
    }
    let mut probs = Array2::zeros((rows.len(), symbols.list.len()));
    for (arc, row) in rows.iter().enumerate() {
        row.iter().for_each(|symbol| probs[[arc, symbols.positions[&symbol.key]]] = symbol.value);
    }
    Categorical::new(probs)?.with_symbols(symbols.list)
}

pub(super) fn write(model: &Hmm) -> Result<String> {
    let refuse = |what: &str| Error::File(format!("a .hmm file cannot hold {what}; use .json"));
    let not_symbols = || refuse(&format!("{} emissions", model.emission().family()));
    if model.chain().end().is_some() {
        return Err(refuse("end probabilities"));
    } else if model.order() > 0 {
        return Err(refuse("symbols that depend on those before them"));
    }
    let model = model.to_transition_emitting()?.without_unused_arcs()?;
    let emission: &Categorical = model.emission().downcast_ref().ok_or_else(not_symbols)?;
    let (chain, symbols) = (model.chain(), emission.symbols());
    let states: Names = model.state_names().into_iter().collect();
    if let Some(name) = states.list.iter().find(|name| name.contains(char::is_control)) {
        return Err(refuse(&format!("the state {name:?}")));
    }

    let mut text = "{\n".to_owned();
    for (from, name) in states.list.iter().enumerate() {
        text +=
            &format!("{}: {},\n", quoted(name), dictionary(&states.list, chain.arcs_from(from)));
    }
    let start = chain.start().iter().copied().enumerate().filter(|&(_, p)| p > 0.0);
    text += &format!("}}\n---\n{}\n---\n", dictionary(&states.list, start));
    for (arc, ((from, to, _), probs)) in chain.arcs().zip(emission.probs().rows()).enumerate() {
        let name = format!("{}-{}+", states.list[from], states.list[to]);
        if states.arcs_at(&format!("{name} {{")).len() != 1 {
            return Err(refuse(&format!(
                "the arc +{name}, whose names are too long or run together"
            )));
        }
        // The first entry lists every symbol, which keeps their order.
        let listed = probs.iter().copied().enumerate().filter(|&(_, p)| p > 0.0 || arc == 0);
        text += &format!("+{name} {}\n+-+\n", dictionary(&symbols, listed));
    }
    Ok(text)
}

fn dictionary(names: &[String], entries: impl Iterator<Item = (usize, f64)>) -> String {
    let entries: Vec<_> = entries.map(|(at, p)| format!("{}: {p:?}", quoted(&names[at]))).collect();
    format!("{{{}}}", entries.join(", "))
}
