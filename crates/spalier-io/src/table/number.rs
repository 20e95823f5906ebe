//! Numbers as tables spell them: with a decimal point or comma, and perhaps grouped thousands.

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl Decimal {
    /// The decimal mark, then the other one, which may group thousands.
    fn marks(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }

    fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    /// The mark that some of `cells` need and none rules out.
    pub(super) fn evident_in<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let marked = cells.filter(|cell| cell.contains(&b'.') || cell.contains(&b','));
        let mut needed =
            marked.filter_map(|cell| match (Self::Point.parse(cell), Self::Comma.parse(cell)) {
                (Some(_), None) => Some(Self::Point),
                (None, Some(_)) => Some(Self::Comma),
                _ => None,
            });
        let first = needed.next()?;
        needed.all(|mark| mark == first).then_some(first)
    }

    /// Reads a number with this mark and no grouping: the common case, without allocating.
    #[inline]
    fn parse_plain(self, cell: &[u8]) -> Option<f64> {
        if self == Self::Point {
            return fast_float2::parse(cell).ok();
        }
        let mut buffer = [0; 32];
        let swapped = buffer.get_mut(..cell.len())?;
        for (slot, &byte) in swapped.iter_mut().zip(cell) {
            *slot = if byte == b',' || byte == b'.' { byte ^ b',' ^ b'.' } else { byte };
        }
        fast_float2::parse(swapped).ok()
    }

    /// Reads a number with this mark, allowing groups of three digits and a typographic minus.
    pub(super) fn parse(self, cell: &[u8]) -> Option<f64> {
        let (decimal, grouping) = self.marks();
        let text = str::from_utf8(cell).ok()?.trim().replace('−', "-");
        let (whole, fraction) =
            text.split_once(decimal).map_or((&*text, None), |(w, f)| (w, Some(f)));
        let groups: Vec<&str> =
            whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
        {
            let first = first.trim_start_matches(['+', '-']);
            let is_triple =
                |group: &&str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
            if !(1..=3).contains(&first.len())
                || first.starts_with('0')
                || !rest.iter().all(is_triple)
            {
                return None;
            }
        }
        let plain =
            groups.concat() + &fraction.map_or(String::new(), |digits| format!(".{digits}"));
        fast_float2::parse(plain).ok()
    }
}

/// How one column writes its numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Notation {
    pub decimal: Decimal,
    /// False if the mark is only the one that usually goes with the delimiter.
    pub is_certain: bool,
}

/// Why a cell was not read as a number.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unread {
    NotANumber,
    /// Such as 1,234 where nothing shows which mark is the decimal one.
    Ambiguous,
}

impl Notation {
    #[inline]
    pub fn parse(self, cell: &[u8]) -> Result<f64, Unread> {
        self.decimal.parse_plain(cell).map_or_else(|| self.parse_unusual(cell), Ok)
    }

    #[cold]
    fn parse_unusual(self, cell: &[u8]) -> Result<f64, Unread> {
        if !cell.iter().any(u8::is_ascii_digit) {
            return Err(Unread::NotANumber);
        }
        match (self.decimal.parse(cell), self.decimal.other().parse(cell)) {
            (Some(own), Some(other)) if own != other && !self.is_certain => Err(Unread::Ambiguous),
            (own, other) => own.or(other).ok_or(Unread::NotANumber),
        }
    }
}

/// Whether `cell` is a number in any notation.
pub(super) fn is_number(cell: &[u8]) -> bool {
    let notation = Notation { decimal: Decimal::Point, is_certain: true };
    notation.parse(cell).is_ok_and(|number| !number.is_nan())
}
