//! From a BED file to the state of each base, for supervised training.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use spalier::{Categorical, Hmm, UNLABELLED};
use spalier_io::columns::Labels;
use spalier_io::{Dataset, Input, Place, Problem, Result};

use crate::bed::as_field;
use crate::intervals::{Interval, read_intervals};
use crate::{Assembly, BACKGROUND, fault};

/// The state of intervals that have no name.
const FEATURE: &str = "feature";
const MOST_NAMES: usize = 200;

/// Labels each step of `dataset` by the BED interval that covers it, or else as `uncovered`; with
/// `None`, its state is left unknown.
///
/// Without a model, each name is a state, in sorted order. With one, a name is one of its labels or
/// states, and intervals without names get the only one that is not `uncovered`.
pub fn read_annotation(
    mut input: Input,
    (dataset, assembly): (&Dataset, &Assembly),
    uncovered: Option<&str>,
    model: Option<&Hmm>,
) -> Result<Labels> {
    let mut intervals = read_intervals(&mut input, assembly)?;
    let stem = drop_serial_numbers(&mut intervals).map_err(|problem| input.error(problem))?;
    let mut others = model.map_or(Vec::new(), |model| model.groups().names);
    others.retain(|name| name != uncovered.unwrap_or(BACKGROUND));
    let unnamed = if let [only] = &others[..] { only } else { stem.as_deref().unwrap_or(FEATURE) };
    let stretches = stretches(&intervals, assembly);
    let name_of = |covering: Option<usize>| match covering {
        Some(index) => Some(intervals[index].name.as_deref().unwrap_or(unnamed)),
        None => uncovered,
    };
    let names = model.map(Hmm::state_names).unwrap_or_else(|| {
        let used: BTreeSet<_> = stretches.iter().filter_map(|(_, by)| name_of(*by)).collect();
        used.into_iter().map(String::from).collect()
    });

    let (mut states, mut known) = (vec![UNLABELLED; dataset.sequences.steps()], HashMap::new());
    for (steps, covering) in stretches {
        let Some(name) = name_of(covering) else { continue };
        if !known.contains_key(name) {
            let found = States::named(name, &names, model).map_err(|cause| match covering {
                Some(index) => Place::line(input.name(), intervals[index].line)
                    .error(fault(cause, "put the name of one of the model's states in column 4")),
                None => input.error(fault(
                    format!("some bases are in no interval, and {cause}"),
                    "name their state with --uncovered, or pass --uncovered unknown",
                )),
            });
            known.insert(name, found?);
        }
        match &known[name] {
            States::One(state) => states[steps].fill(*state),
            States::BySymbol(by_symbol) => steps.for_each(|step| {
                let mut symbol = [0.0];
                dataset.sequences.read_row(step, &mut symbol);
                if !symbol[0].is_nan() {
                    states[step] = by_symbol[symbol[0] as usize];
                }
            }),
        }
    }
    Ok(Labels { states, states_left: None, names })
}

/// Names such as `peak_1` and `CpG: 111` tell intervals apart, not kinds. Removes them, and returns
/// what they share.
fn drop_serial_numbers(intervals: &mut [Interval]) -> Result<Option<String>, Problem> {
    const FEW: usize = 10;
    let names: BTreeSet<_> = intervals.iter().filter_map(|one| one.name.as_deref()).collect();
    let count = names.len();
    if count <= FEW || (count <= MOST_NAMES && count * 2 <= intervals.len()) {
        return Ok(None);
    }
    let stems = names.iter().map(|name| name.trim_end_matches(|c: char| !c.is_alphabetic()));
    let mut stems: BTreeSet<_> = stems.map(String::from).collect();
    if stems.len() > 1 {
        return Err(fault(
            format!("column 4 has {count} different names, and each would be a state"),
            "name kinds of interval there, or keep only the first three columns",
        ));
    }
    intervals.iter_mut().for_each(|interval| interval.name = None);
    Ok(stems.pop_first().filter(|stem| !stem.is_empty()))
}

/// Divides the steps into stretches, each with the index of any interval that covers it.
fn stretches(intervals: &[Interval], assembly: &Assembly) -> Vec<(Range<usize>, Option<usize>)> {
    let (mut stretches, mut step) = (Vec::new(), 0);
    for piece in &assembly.pieces {
        let Range { start: mut position, end } = piece.positions;
        let mut extend_to = |next: usize, covering| {
            if position < next {
                stretches.push((step..step + next - position, covering));
                (step, position) = (step + next - position, next);
            }
        };
        let first = intervals.partition_point(|interval| {
            (interval.record, interval.positions.end) <= (piece.record, piece.positions.start)
        });
        for (interval, index) in intervals[first..].iter().zip(first..) {
            if (interval.record, interval.positions.start) >= (piece.record, end) {
                break;
            }
            extend_to(interval.positions.start, None);
            extend_to(interval.positions.end.min(end), Some(index));
        }
        extend_to(end, None);
    }
    stretches
}

/// What a name in the BED file stands for.
enum States {
    One(u32),
    /// A label of several states, of which only one emits each symbol.
    BySymbol(Vec<u32>),
}

impl States {
    fn named(name: &str, states: &[String], model: Option<&Hmm>) -> Result<Self, String> {
        let called = |names: &[String]| -> Vec<u32> {
            let is_called =
                |other: &String| other == name || model.is_some() && as_field(other) == name;
            names.iter().zip(0..).filter(|(other, _)| is_called(other)).map(|(_, at)| at).collect()
        };
        let labelled = model.and_then(Hmm::labels).map(called).filter(|found| !found.is_empty());
        match labelled.unwrap_or_else(|| called(states))[..] {
            [] => {
                let known = model.map_or(Vec::new(), |model| model.groups().names);
                Err(format!("the model has no {name:?}, only {known:?}"))
            }
            [state] => Ok(Self::One(state)),
            ref several => model
                .and_then(|model| Self::by_symbol(model, several))
                .ok_or_else(|| format!("{name:?} has several states that could emit one base")),
        }
    }

    fn by_symbol(model: &Hmm, states: &[u32]) -> Option<Self> {
        let emission = model.emission().downcast_ref::<Categorical>();
        let probs = emission.filter(|_| !model.emits_on_transitions())?.probs();
        let only_emitter = |symbol: usize| {
            let mut emitters =
                states.iter().filter(|&&state| probs[[state as usize, symbol]] > 0.0);
            // If none can, training reports the first base that needs one.
            let first = emitters.next().unwrap_or(&states[0]);
            emitters.next().is_none().then_some(*first)
        };
        (0..probs.ncols()).map(only_emitter).collect::<Option<_>>().map(Self::BySymbol)
    }
}
