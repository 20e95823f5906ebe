//! [`Node`]s to text, one row of a matrix to a line.

use std::fmt::{self, Display, Formatter, Write};

use super::node::Node;
use super::syntax::Syntax;

pub(super) struct Document<'a>(pub &'a [(String, Node)], pub Syntax);

impl Display for Document<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self(entries, syntax) = *self;
        let mut printer = Printer { out, syntax };
        match syntax {
            Syntax::Json => {
                printer.table(entries, Some(0))?;
                printer.out.write_char('\n')
            }
            Syntax::Toml => printer.sections(entries),
        }
    }
}

struct Printer<'a, 'b> {
    out: &'a mut Formatter<'b>,
    syntax: Syntax,
}

impl Printer<'_, '_> {
    /// TOML wants plain values first, then each table under a heading.
    fn sections(&mut self, entries: &[(String, Node)]) -> fmt::Result {
        for entry in entries {
            if !matches!(entry.1, Node::Table(_)) {
                self.line(entry)?;
            }
        }
        for (key, node) in entries {
            if let Node::Table(section) = node {
                write!(self.out, "\n[{key}]\n")?;
                section.iter().try_for_each(|entry| self.line(entry))?;
            }
        }
        Ok(())
    }

    fn line(&mut self, entry: &(String, Node)) -> fmt::Result {
        self.entry(entry, 0)?;
        self.out.write_char('\n')
    }

    fn entry(&mut self, (key, node): &(String, Node), depth: usize) -> fmt::Result {
        let is_word = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric());
        match self.syntax {
            Syntax::Toml if is_word => self.out.write_str(key)?,
            _ => self.text(key)?,
        }
        self.out.write_str(match self.syntax {
            Syntax::Json => ": ",
            Syntax::Toml => " = ",
        })?;
        self.value(node, depth)
    }

    fn value(&mut self, node: &Node, depth: usize) -> fmt::Result {
        let is_nested = |node: &Node| matches!(node, Node::List(_) | Node::Table(_));
        match node {
            Node::Null => self.out.write_str("null"),
            Node::Flag(flag) => write!(self.out, "{flag}"),
            Node::Whole(number) => write!(self.out, "{number}"),
            // The shortest digits that read back as the same bits.
            Node::Number(number) => write!(self.out, "{number:?}"),
            Node::Text(text) => self.text(text),
            Node::List(items) => {
                let spread = items.iter().any(is_nested).then_some(depth);
                self.enclosed(['[', ']'], items, spread, Self::value)
            }
            Node::Table(entries) => {
                let spread = entries.iter().any(|(_, node)| is_nested(node));
                self.table(entries, spread.then_some(depth))
            }
        }
    }

    fn table(&mut self, entries: &[(String, Node)], spread: Option<usize>) -> fmt::Result {
        self.enclosed(['{', '}'], entries, spread, Self::entry)
    }

    /// Prints items on one line, or if `spread` gives a depth, on indented lines of their own.
    fn enclosed<T>(
        &mut self,
        [open, close]: [char; 2],
        items: &[T],
        spread: Option<usize>,
        print: fn(&mut Self, &T, usize) -> fmt::Result,
    ) -> fmt::Result {
        let inner = spread.map_or(0, |depth| depth + 1);
        self.out.write_char(open)?;
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.out.write_str(spread.map_or(", ", |_| ","))?;
            }
            if spread.is_some() {
                self.new_line(inner)?;
            }
            print(self, item, inner)?;
        }
        if let Some(depth) = spread {
            self.new_line(depth)?;
        }
        self.out.write_char(close)
    }

    fn new_line(&mut self, depth: usize) -> fmt::Result {
        write!(self.out, "\n{}", "  ".repeat(depth))
    }

    /// TOML shares JSON's escapes, and needs one more for DEL.
    fn text(&mut self, text: &str) -> fmt::Result {
        let quoted = serde_json::Value::from(text).to_string();
        self.out.write_str(&quoted.replace('\u{7f}', "\\u007f"))
    }
}
