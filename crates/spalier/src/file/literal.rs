//! The Python dictionary literals of a `.hmm` file. They are parsed, never evaluated.

use std::collections::HashSet;

use super::syntax::Located;

pub(super) type Parsed<T> = Result<T, Located>;

pub(super) fn fault(line: usize, problem: impl ToString) -> Located {
    Located { line: Some(line), problem: problem.to_string() }
}

/// A key, where it stands, and its value.
pub(super) struct Entry<T> {
    pub key: String,
    pub line: usize,
    pub value: T,
}

/// The text that is still to be read, and the number of its first line.
pub(super) struct Cursor<'a> {
    rest: &'a str,
    pub line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn skip(&mut self, bytes: usize) -> &'a str {
        let skipped;
        (skipped, self.rest) = self.rest.split_at(bytes);
        let breaks = skipped.matches(['\n', '\r']).count() - skipped.matches("\r\n").count();
        self.line += breaks;
        skipped
    }

    /// What follows any blanks and comments.
    pub fn ahead(&mut self) -> &'a str {
        loop {
            self.skip(self.rest.len() - self.rest.trim_start().len());
            if !self.rest.starts_with('#') {
                return self.rest;
            }
            self.skip(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()));
        }
    }

    /// Takes `token` if it comes next.
    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = self.ahead().starts_with(token);
        self.skip(if is_next { token.len() } else { 0 });
        is_next
    }

    pub fn expected(&mut self, what: &str) -> Located {
        let next = self.ahead().chars().take_while(|c| !matches!(c, '\n' | '\r')).take(24);
        let found = match next.collect::<String>() {
            next if next.is_empty() => "the end of the file".to_owned(),
            next => format!("`{}`", next.trim_end().replace(char::is_control, " ")),
        };
        fault(self.line, format!("expected {what}, found {found}"))
    }

    /// Reads `{key: value, ...}`, which `what` describes.
    pub fn dictionary<T>(
        &mut self,
        what: &str,
        value: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<Entry<T>>> {
        if !self.accept("{") {
            return Err(self.expected(&format!("`{{` to begin {what}")));
        }
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        while !self.accept("}") {
            let (key, line) = (self.name()?, self.line);
            if !seen.insert(key.clone()) {
                return Err(fault(line, format!("{key:?} is given twice in {what}")));
            } else if !self.accept(":") {
                return Err(self.expected(&format!("`:` after {key:?}")));
            }
            entries.push(Entry { key, line, value: value(self)? });
            if !self.accept(",") && !self.ahead().starts_with('}') {
                return Err(self.expected("`,` or `}`"));
            }
        }
        Ok(entries)
    }

    pub fn probability(&mut self) -> Parsed<f64> {
        let word = self.word();
        match word.parse() {
            Ok(p @ 0.0..=1.000001) => {
                self.skip(word.len());
                Ok(p + 0.0)
            }
            _ => Err(self.expected("a probability from 0 to 1, such as 0.25")),
        }
    }

    fn word(&mut self) -> &'a str {
        let rest = self.ahead();
        &rest[..rest.find(|c: char| c.is_whitespace() || ",:}#".contains(c)).unwrap_or(rest.len())]
    }

    /// Text in either kind of quotes, or a whole number.
    fn name(&mut self) -> Parsed<String> {
        let Some(quote) = self.ahead().chars().next().filter(|c| matches!(c, '"' | '\'')) else {
            let word = self.word();
            let number: i64 =
                word.parse().map_err(|_| self.expected("a name in quotes, or `}`"))?;
            self.skip(word.len());
            return Ok(number.to_string());
        };
        let (mut name, mut rest) = (String::new(), self.rest[1..].chars());
        loop {
            name.push(match rest.next() {
                Some(c) if c == quote => break,
                None | Some('\n' | '\r') => {
                    return Err(fault(self.line, "a quote is never closed"));
                }
                Some('\\') => escape(&mut rest).ok_or_else(|| {
                    fault(self.line, "unknown escape in a name; write a backslash as \\\\")
                })?,
                Some(c) => c,
            });
        }
        self.skip(self.rest.len() - rest.as_str().len());
        Ok(name)
    }
}

/// The character that the text after a backslash stands for.
fn escape(rest: &mut std::str::Chars<'_>) -> Option<char> {
    let digits = match rest.next()? {
        c @ ('\\' | '"' | '\'') => return Some(c),
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    char::from_u32((0..digits).try_fold(0, |code, _| Some(code << 4 | rest.next()?.to_digit(16)?))?)
}

/// `name` as a literal that [`Cursor::dictionary`] reads back.
pub(super) fn quoted(name: &str) -> String {
    let escaped = name.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
