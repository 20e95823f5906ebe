//! Typed reading of [`Node`]s, with errors that remember the place.

use std::collections::HashMap;

use ndarray::{Array, ArrayD, Dimension};

use super::node::Node;

/// A problem, and the child to take at each depth to reach the value that has it.
pub(super) struct Fault {
    pub route: Vec<usize>,
    pub problem: String,
}

pub(super) type Read<T> = Result<T, Fault>;

/// The names of the states, the arcs or the symbols.
pub(super) struct Names {
    pub noun: &'static str,
    pub list: Vec<String>,
    pub given: bool,
    positions: HashMap<String, usize>,
}

impl Names {
    /// Reads the names from `field`, or without one numbers `count` of them from 0.
    pub fn read(noun: &'static str, field: Option<Field<'_>>, count: usize) -> Read<Self> {
        let list = match &field {
            Some(field) => field.names()?,
            None => (0..count).map(|index| index.to_string()).collect(),
        };
        let mut positions = HashMap::new();
        for (position, name) in list.iter().enumerate() {
            if let (Some(_), Some(field)) = (positions.insert(name.clone(), position), &field) {
                return Err(field.fault(format!("{name:?} is listed twice")));
            }
        }
        Ok(Self { noun, given: field.is_some(), positions, list })
    }

    /// Names that follow from the rest of the file, and are all different.
    pub fn derived(noun: &'static str, list: Vec<String>) -> Self {
        Self { noun, given: true, positions: list.iter().cloned().zip(0..).collect(), list }
    }

    fn unknown(&self, name: &str) -> String {
        let noun = self.noun;
        if self.given {
            unknown(noun, name, &self.list)
        } else {
            format!("unknown {noun} {name:?}; list the names in order under \"{noun}s\"")
        }
    }
}

/// Says that `name` is not among `known`, and offers the nearest one or else all of them.
pub(super) fn unknown(noun: &str, name: &str, known: &[impl AsRef<str>]) -> String {
    const MOST_LISTED: usize = 12;
    const LONGEST_COMPARED: usize = 64;
    let fold = |text: &str| -> String {
        let start = text.chars().take(LONGEST_COMPARED);
        start.flat_map(char::to_lowercase).collect()
    };
    let (known, typed) = (known.iter().map(AsRef::as_ref), fold(name));
    let likeness = |other| (strsim::jaro_winkler(&typed, &fold(other)), other);
    let nearest = known.clone().map(likeness).max_by(|a, b| a.0.total_cmp(&b.0));
    let advice = match nearest {
        Some((likeness, nearest)) if likeness > 0.75 => format!("; did you mean {nearest:?}?"),
        _ if known.len() > MOST_LISTED => String::new(),
        _ => format!("; expected one of {:?}", known.collect::<Vec<_>>()),
    };
    format!("unknown {noun} {name:?}{advice}")
}

/// A value of the file, with its place.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub node: &'a Node,
    route: Vec<usize>,
    key: &'a str,
    /// The state or arc that it belongs to: which of the two, and its name.
    state: Option<(&'a str, &'a str)>,
}

impl<'a> Field<'a> {
    pub fn root(node: &'a Node) -> Self {
        Self { node, route: Vec::new(), key: "the model", state: None }
    }

    fn child(&self, index: usize, node: &'a Node) -> Self {
        let route = [self.route.as_slice(), &[index]].concat();
        Self { node, route, ..*self }
    }

    /// A fault here whose message already says what it is about.
    pub fn blame(&self, problem: impl ToString) -> Fault {
        Fault { route: self.route.clone(), problem: problem.to_string() }
    }

    pub fn fault(&self, problem: impl AsRef<str>) -> Fault {
        let (key, problem) = (self.key, problem.as_ref());
        self.blame(match self.state {
            Some((noun, name)) => format!("{key} of {noun} {name:?}: {problem}"),
            None => format!("{key}: {problem}"),
        })
    }

    pub fn expected(&self, what: &str) -> Fault {
        self.fault(format!("expected {what}, found {}", self.node.description()))
    }

    /// The number of items in a list or of entries in a table.
    pub fn len(&self) -> usize {
        match self.node {
            Node::List(items) => items.len(),
            Node::Table(entries) => entries.len(),
            _ => 0,
        }
    }

    /// Checks that this is a table with no key outside `known`.
    pub fn allow_only(&self, known: &[&str]) -> Read<()> {
        let Node::Table(entries) = self.node else {
            return Err(self.expected("a table"));
        };
        for (index, (key, node)) in entries.iter().enumerate() {
            if !known.contains(&key.as_str()) {
                return Err(self.child(index, node).blame(unknown("key", key, known)));
            }
        }
        Ok(())
    }

    /// The value of `key`; `null` counts as left out.
    pub fn get(&self, key: &str) -> Option<Self> {
        let Node::Table(entries) = self.node else {
            return None;
        };
        let index = entries.iter().position(|entry| entry.0 == key)?;
        let (key, node) = &entries[index];
        let child = self.child(index, node);
        (!matches!(node, Node::Null)).then_some(Self { key, ..child })
    }

    pub fn require(&self, key: &str) -> Read<Self> {
        let missing = || self.blame(format!("{} has no {key:?}", self.key));
        self.get(key).ok_or_else(missing)
    }

    pub fn text(&self) -> Read<&'a str> {
        match self.node {
            Node::Text(text) => Ok(text),
            _ => Err(self.expected("text in quotes")),
        }
    }

    pub fn number(&self) -> Read<f64> {
        number(self.node).ok_or_else(|| self.expected("a number"))
    }

    /// A list of names, which may be typed as numbers.
    pub fn names(&self) -> Read<Vec<String>> {
        let Node::List(items) = self.node else {
            return Err(self.expected("a list of names"));
        };
        let name = |(index, node): (usize, &'a Node)| match node {
            Node::Text(text) => Ok(text.clone()),
            Node::Whole(number) => Ok(number.to_string()),
            Node::Number(number) => Ok(number.to_string()),
            _ => Err(self.child(index, node).expected("a name")),
        };
        items.iter().enumerate().map(name).collect()
    }

    /// The entries of a list in the order of `names`, or of a table by name, with their positions.
    pub fn entries(&self, names: &Names) -> Read<Vec<(usize, Self)>> {
        let (count, noun) = (names.list.len(), names.noun);
        match self.node {
            Node::List(items) if items.len() == count => {
                let entry = |(index, node)| (index, self.child(index, node));
                Ok(items.iter().enumerate().map(entry).collect())
            }
            Node::Table(entries) => {
                let entry = |(index, (name, node)): (usize, &'a (String, Node))| {
                    let child = self.child(index, node);
                    match names.positions.get(name) {
                        Some(&position) => Ok((position, child)),
                        None => Err(child.fault(names.unknown(name))),
                    }
                };
                entries.iter().enumerate().map(entry).collect()
            }
            _ => Err(self.expected(&format!("a list of {count}, one for each {noun}"))),
        }
    }

    /// Like [`Self::entries`], in order of state; errors in an entry then name its state.
    pub fn by_state(&self, states: &'a Names) -> Read<Vec<(usize, Self)>> {
        let mut entries = self.entries(states)?;
        entries.sort_by_key(|entry| entry.0);
        for (state, field) in &mut entries {
            field.state = Some((states.noun, &states.list[*state]));
        }
        Ok(entries)
    }

    /// One entry for each state, none left out.
    pub fn every_state(&self, states: &'a Names) -> Read<Vec<Self>> {
        let entries = self.by_state(states)?;
        let present = |&state: &usize| entries.get(state).is_some_and(|entry| entry.0 == state);
        match (0..states.list.len()).find(|state| !present(state)) {
            Some(state) => {
                Err(self.fault(format!("{} {:?} is missing", states.noun, states.list[state])))
            }
            None => Ok(entries.into_iter().map(|entry| entry.1).collect()),
        }
    }

    /// One number for each name; those absent from a table are 0.
    pub fn vector(&self, names: &Names) -> Read<Vec<f64>> {
        let mut values = vec![0.0; names.list.len()];
        for (position, field) in self.entries(names)? {
            values[position] = field.number()?;
        }
        Ok(values)
    }

    /// Nested lists of numbers.
    pub fn array(&self) -> Read<ArrayD<f64>> {
        Ok(self.stack(std::slice::from_ref(self))?.remove_axis(ndarray::Axis(0)))
    }

    /// Stacks nested lists that have one shape along a new first axis.
    pub fn stack(&self, parts: &[Self]) -> Read<ArrayD<f64>> {
        let mut shape = vec![parts.len()];
        let mut first = parts.first().map(|part| part.node);
        while let Some(Node::List(items)) = first {
            shape.push(items.len());
            first = items.first();
        }
        let mut values = Vec::new();
        for part in parts {
            part.flatten(&shape[1..], &mut values)?;
        }
        self.shaped(ndarray::IxDyn(&shape), values)
    }

    pub fn shaped<D: Dimension>(&self, shape: D, values: Vec<f64>) -> Read<Array<f64, D>> {
        Array::from_shape_vec(shape, values).map_err(|error| self.fault(error.to_string()))
    }

    fn flatten(&self, shape: &[usize], values: &mut Vec<f64>) -> Read<()> {
        match (self.node, shape) {
            (_, []) => values.push(self.number()?),
            (Node::List(items), [length, inner @ ..]) if items.len() == *length => {
                for (index, item) in items.iter().enumerate() {
                    match number(item) {
                        Some(value) if inner.is_empty() => values.push(value),
                        _ => self.child(index, item).flatten(inner, values)?,
                    }
                }
            }
            (_, [length, ..]) => {
                return Err(self.expected(&format!("a list of {length} like the first")));
            }
        }
        Ok(())
    }
}

fn number(node: &Node) -> Option<f64> {
    match *node {
        Node::Whole(number) => Some(number as f64),
        Node::Number(number) => Some(number),
        _ => None,
    }
}
