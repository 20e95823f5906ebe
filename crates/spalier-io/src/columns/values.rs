//! Columns of numbers or of text.

use std::borrow::Cow;
use std::str::Utf8Error;

use foldhash::HashMap;

/// A named column.
#[derive(Clone, Debug)]
pub struct Column<'a> {
    /// Empty for data that has no columns, such as a list.
    pub name: String,
    /// One value per row.
    pub values: Values<'a>,
}

/// The values of a column.
#[derive(Clone, Debug)]
pub enum Values<'a> {
    /// NaN is missing.
    Numbers(Cow<'a, [f64]>),
    /// Words.
    Text(Text),
}

impl<'a> Column<'a> {
    /// A column of numbers, in which NaN is missing.
    pub fn numbers(name: impl Into<String>, values: impl Into<Cow<'a, [f64]>>) -> Self {
        Self { name: name.into(), values: Values::Numbers(values.into()) }
    }

    /// A column of words.
    pub fn text(name: impl Into<String>, values: Text) -> Self {
        Self { name: name.into(), values: Values::Text(values) }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match &self.values {
            Values::Numbers(numbers) => numbers.len(),
            Values::Text(text) => text.len(),
        }
    }

    /// Whether no row holds a value.
    pub fn is_all_missing(&self) -> bool {
        match &self.values {
            Values::Numbers(numbers) => numbers.iter().all(|number| number.is_nan()),
            Values::Text(text) => text.words.is_empty(),
        }
    }

    /// The values as words. Whole numbers are written without decimals.
    pub(super) fn to_text(&self) -> Cow<'_, Text> {
        let numbers = match &self.values {
            Values::Numbers(numbers) => numbers,
            Values::Text(text) => return Cow::Borrowed(text),
        };
        let (mut text, mut codes) = (Text::default(), HashMap::default());
        for number in numbers.iter().map(|number| number + 0.0 /* -0 is 0 */) {
            let code = *codes.entry(number.to_bits()).or_insert_with(|| match number.is_nan() {
                true => Text::MISSING,
                false => text.code(&number.to_string()),
            });
            text.codes.push(code);
        }
        Cow::Owned(text)
    }
}

impl Values<'_> {
    /// Adds the rows of `other`, which must be of the same type.
    pub(crate) fn append(&mut self, other: Self) {
        match (self, other) {
            (Self::Numbers(numbers), Self::Numbers(more)) => numbers.to_mut().extend(&more[..]),
            (Self::Text(text), Self::Text(more)) => text.append(more),
            _ => unreachable!("the parts of a column are read as one type"),
        }
    }
}

/// A column of words, stored as one code per row and each distinct word once.
#[derive(Clone, Debug, Default)]
pub struct Text {
    codes: Vec<u32>,
    words: Vec<String>,
    /// Words of one byte, the usual symbols, are looked up here without hashing.
    byte_codes: Vec<u32>,
    word_codes: HashMap<Box<[u8]>, u32>,
}

impl Text {
    /// The code of a missing value.
    pub const MISSING: u32 = u32::MAX;

    pub(crate) fn append(&mut self, more: Self) {
        self.extend_from_codes(more.codes, &more.words);
    }

    /// Adds missing values until there are `rows` rows.
    pub(crate) fn pad(&mut self, rows: usize) {
        self.codes.resize(rows, Self::MISSING);
    }

    /// Adds a row.
    pub fn push(&mut self, word: Option<&str>) {
        let code = word.map_or(Self::MISSING, |word| self.code(word));
        self.codes.push(code);
    }

    /// Adds a row that holds one character.
    pub fn push_char(&mut self, symbol: char) {
        self.push(Some(symbol.encode_utf8(&mut [0; 4])));
    }

    /// Adds a row, checking the encoding only the first time that a word is seen.
    pub(crate) fn push_bytes(&mut self, word: &[u8]) -> Result<(), Utf8Error> {
        let code = match self.find(word) {
            Some(code) => code,
            None => self.code(str::from_utf8(word)?),
        };
        self.codes.push(code);
        Ok(())
    }

    /// Adds rows given as indices into `words`, as in a categorical or dictionary array.
    /// An index outside `words` is a missing value. Words that no row uses are left out.
    pub fn extend_from_codes(
        &mut self,
        codes: impl IntoIterator<Item = u32>,
        words: &[impl AsRef<str>],
    ) {
        let mut own_codes = vec![None; words.len()];
        let codes = codes.into_iter();
        self.codes.reserve(codes.size_hint().0);
        for code in codes.map(|code| code as usize) {
            let own = own_codes.get_mut(code).map_or(Self::MISSING, |own| {
                *own.get_or_insert_with(|| self.code(words[code].as_ref()))
            });
            self.codes.push(own);
        }
    }

    /// Whole numbers as words. It is fastest for small ones, as codes are.
    pub fn from_whole_numbers(numbers: impl IntoIterator<Item = i64>) -> Self {
        let numbers = numbers.into_iter();
        let tabled = numbers.size_hint().0.clamp(1 << 8, 1 << 17);
        let (mut text, mut small) = (Self::default(), vec![Self::MISSING; tabled]);
        let mut large = HashMap::default();
        let code = |number: i64| {
            let code = match small.get_mut(number as usize) {
                Some(code) => code,
                None => large.entry(number).or_insert(Self::MISSING),
            };
            if *code == Self::MISSING {
                *code = text.code(&number.to_string());
            }
            *code
        };
        text.codes = numbers.map(code).collect();
        text
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    /// For each row, an index into [`words`](Self::words), or [`MISSING`](Self::MISSING).
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    pub(super) fn into_codes(self) -> Vec<u32> {
        self.codes
    }

    /// The distinct words, in order of first appearance.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The first row that holds a code which is known to occur.
    pub(crate) fn first_row(&self, code: u32) -> usize {
        self.codes.iter().take_while(|&&other| other != code).count()
    }

    pub(crate) fn mark_missing(&mut self, is_gap: impl Fn(&str) -> bool) {
        let gaps: Vec<bool> = self.words.iter().map(|word| is_gap(word)).collect();
        if gaps.contains(&true) {
            let Self { codes, words, .. } = std::mem::take(self);
            let keep = |code| {
                if gaps.get(code as usize) == Some(&false) { code } else { Self::MISSING }
            };
            self.extend_from_codes(codes.into_iter().map(keep), &words);
        }
    }

    #[inline]
    fn find(&self, word: &[u8]) -> Option<u32> {
        match word {
            &[byte] => self
                .byte_codes
                .get(usize::from(byte))
                .copied()
                .filter(|&code| code != Self::MISSING),
            _ => self.word_codes.get(word).copied(),
        }
    }

    fn code(&mut self, word: &str) -> u32 {
        self.find(word.as_bytes()).unwrap_or_else(|| {
            let code = self.words.len() as u32;
            self.words.push(word.to_owned());
            if let &[byte] = word.as_bytes() {
                self.byte_codes.resize(128, Self::MISSING);
                self.byte_codes[usize::from(byte)] = code;
            } else {
                self.word_codes.insert(word.as_bytes().into(), code);
            }
            code
        })
    }
}

impl<'w> FromIterator<Option<&'w str>> for Text {
    fn from_iter<I: IntoIterator<Item = Option<&'w str>>>(words: I) -> Self {
        let mut text = Self::default();
        words.into_iter().for_each(|word| text.push(word));
        text
    }
}

/// Reads a number in the notation of programming languages. `NaN` is not one.
pub(crate) fn parse_number(word: &str) -> Option<f64> {
    fast_float2::parse(word).ok().filter(|number: &f64| !number.is_nan())
}

/// Reads a whole number that a float holds exactly, with or without decimals.
pub(super) fn parse_whole(word: &str) -> Option<i64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 2f64.powi(53);
    parse_number(word).filter(is_whole).map(|number| number as i64)
}
