//! Text to [`Node`]s, and from a node back to its line.

use std::fmt;

use serde_core::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::marker::PhantomData;

use super::node::Node;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Json,
    Toml,
}

/// Something wrong with a file, and where.
pub(super) struct Located {
    pub line: Option<usize>,
    pub problem: String,
}

impl Syntax {
    pub fn parse(self, text: &str) -> Result<Node, Located> {
        self.visit(text, PhantomData)
    }

    /// The line of the value that is reached by taking the `route[i]`-th child at depth `i`.
    ///
    /// Parsers tell positions only in errors, so this parses again and fails on purpose there.
    pub fn line(self, text: &str, route: &[usize]) -> Option<usize> {
        self.visit(text, FailAt(route)).err()?.line
    }

    fn visit<'de, S: DeserializeSeed<'de>>(
        self,
        text: &'de str,
        seed: S,
    ) -> Result<S::Value, Located> {
        match self {
            Self::Json => {
                let mut parser = serde_json::Deserializer::from_str(text);
                let value = seed.deserialize(&mut parser);
                let value = value.and_then(|value| parser.end().map(|()| value));
                value.map_err(|error| {
                    let position = format!(" at line {} column {}", error.line(), error.column());
                    let problem = error.to_string().replace(&position, "");
                    Located {
                        line: Some(error.line()),
                        problem: format!("not valid JSON: {problem}"),
                    }
                })
            }
            Self::Toml => toml::Deserializer::parse(text)
                .and_then(|parser| seed.deserialize(parser))
                .map_err(|error| Located {
                    line: error.span().map(|span| {
                        let before = text.bytes().take(span.start);
                        1 + before.filter(|&byte| byte == b'\n').count()
                    }),
                    problem: format!("not valid TOML: {}", error.message()),
                }),
        }
    }
}

struct FailAt<'a>(&'a [usize]);

impl<'de> DeserializeSeed<'de> for FailAt<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0.split_first() {
            Some((&child, rest)) => deserializer.deserialize_any(Descend { child, rest }),
            None => deserializer.deserialize_unit(Refuse),
        }
    }
}

struct Refuse;

impl Visitor<'_> for Refuse {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("nothing")
    }
}

struct Descend<'a> {
    child: usize,
    rest: &'a [usize],
}

impl<'de> Visitor<'de> for Descend<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list or a table")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        for _ in 0..self.child {
            list.next_element::<IgnoredAny>()?;
        }
        list.next_element_seed(FailAt(self.rest)).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<(), A::Error> {
        for _ in 0..self.child {
            table.next_entry::<IgnoredAny, IgnoredAny>()?;
        }
        table.next_key::<IgnoredAny>()?;
        table.next_value_seed(FailAt(self.rest))
    }
}
