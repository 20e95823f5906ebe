//! Tags that mark spans: IOB1, IOB2 and BIOES.
//!
//! Whatever a corpus uses, taggers learn BIOES, and their spans are written back in its own scheme.
//! No sequence that comes out can therefore be illegal.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, Tag};

/// How tags mark the bounds of an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    /// `I-` throughout, and `B-` only straight after another entity of the same type.
    Iob1,
    /// `B-`, then `I-`.
    Iob2,
    /// `B-`, `I-` and `E-`, or `S-` for a single token.
    Bioes,
    /// The same with `L-` for `E-` and `U-` for `S-`.
    Bilou,
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

impl Scheme {
    /// The letter of each of [`PARTS`].
    fn letters(self) -> [char; 4] {
        match self {
            Self::Iob1 | Self::Iob2 => ['B', 'I', 'I', 'B'],
            Self::Bioes => ['B', 'I', 'E', 'S'],
            Self::Bilou => ['B', 'I', 'L', 'U'],
        }
    }

    /// Visits each token of `spans` with the part that it is written as, and its type.
    fn each_part<T: PartialEq>(self, spans: &[Span<T>], mut visit: impl FnMut(usize, Part, &T)) {
        let mut before = None;
        for Span { tokens, kind } in spans {
            let touches = before.replace((tokens.end, kind)) == Some((tokens.start, kind));
            let is_plain = self == Self::Iob1 && !touches;
            for token in tokens.clone() {
                visit(token, if is_plain { Part::Inside } else { Part::at(token, tokens) }, kind);
            }
        }
    }

    /// Rewrites the `tags` that mark `spans` in this scheme, spelled as `O` and `B-PER` are.
    pub(crate) fn respell(self, tags: &mut [Cow<'_, str>], spans: &[Span<String>]) {
        tags.iter_mut().filter(|tag| *tag == "o").for_each(|tag| *tag = "O".into());
        self.each_part(spans, |token, part, kind| {
            let dash = if kind.is_empty() { "" } else { "-" };
            tags[token] = format!("{}{dash}{kind}", self.letters()[part as usize]).into();
        });
    }
}

/// An entity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span<T> {
    /// Its tokens, within the sentence.
    pub tokens: Range<usize>,
    /// Its type.
    pub kind: T,
}

/// A token's place in its entity.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Begin,
    Inside,
    End,
    Single,
}

const PARTS: [Part; 4] = [Part::Begin, Part::Inside, Part::End, Part::Single];

impl Part {
    fn opens(self) -> bool {
        matches!(self, Self::Begin | Self::Single)
    }

    fn closes(self) -> bool {
        matches!(self, Self::End | Self::Single)
    }

    fn at(token: usize, span: &Range<usize>) -> Self {
        match (token == span.start, token + 1 == span.end) {
            (true, true) => Self::Single,
            (true, false) => Self::Begin,
            (false, true) => Self::End,
            (false, false) => Self::Inside,
        }
    }
}

/// The part and the type in a tag such as `B-PER`, `b_per` or a bare `B`.
fn parse(tag: &str) -> Option<(Part, &str)> {
    let (letter, rest) = tag.split_at_checked(1)?;
    let kind = if rest.is_empty() { rest } else { rest.strip_prefix(['-', '_'])? };
    let part = match letter.as_bytes()[0].to_ascii_uppercase() {
        b'B' => Part::Begin,
        b'I' => Part::Inside,
        b'E' | b'L' => Part::End,
        b'S' | b'U' => Part::Single,
        _ => return None,
    };
    Some((part, kind))
}

/// Reads spans as CoNLL's scorer does: a tag that cannot go on with an entity opens one.
fn spans<T: PartialEq>(marks: impl IntoIterator<Item = Option<(Part, T)>>) -> Vec<Span<T>> {
    let (mut spans, mut is_open): (Vec<Span<T>>, _) = (Vec::new(), false);
    for (token, mark) in marks.into_iter().enumerate() {
        let was_open = std::mem::take(&mut is_open);
        let Some((part, kind)) = mark else { continue };
        match spans.last_mut() {
            Some(last) if was_open && !part.opens() && last.kind == kind => last.tokens.end += 1,
            _ => spans.push(Span { tokens: token..token + 1, kind }),
        }
        is_open = !part.closes();
    }
    spans
}

impl<'a> Span<&'a str> {
    /// The entities that a sentence's tags mark, in any scheme.
    pub fn all_in(tags: impl IntoIterator<Item = &'a str>) -> Vec<Self> {
        spans(tags.into_iter().map(parse))
    }
}

/// The entity types of a corpus. In *inner* tags, 0 is outside, and each type has its four parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entities {
    pub scheme: Scheme,
    /// The corpus's own tag for each inner one.
    outer: Vec<Tag>,
}

/// The inner tag of a token outside all entities.
pub(crate) const OUTSIDE: Tag = 0;

fn inner(part: Part, kind: usize) -> Tag {
    (1 + 4 * kind + part as usize) as Tag
}

fn split(tag: Tag) -> Option<(Part, usize)> {
    let index = usize::from(tag.checked_sub(1)?);
    Some((PARTS[index % 4], index / 4))
}

/// Whether the inner tag `next` may follow `previous`. A sentence's edges count as outside.
pub(crate) fn may_follow(previous: Tag, next: Tag) -> bool {
    let open = split(previous).filter(|(part, _)| !part.closes());
    let continued = split(next).filter(|(part, _)| !part.opens());
    open.map(|(_, kind)| kind) == continued.map(|(_, kind)| kind)
}

/// The spans that inner tags mark, each with the number of its type.
pub(crate) fn inner_spans(tags: &[Tag]) -> Vec<Span<usize>> {
    spans(tags.iter().copied().map(split))
}

/// The inner tags of the same type, this one included.
pub(crate) fn kin(tag: Tag) -> Range<Tag> {
    split(tag).map_or(0..1, |(_, kind)| inner(Part::Begin, kind)..inner(Part::Begin, kind + 1))
}

impl Entities {
    /// If the corpus marks entities: its types, and each token's inner tag. Adds to `names` any tag
    /// of the scheme that the corpus happens to lack.
    pub fn of(corpus: &Corpus, names: &mut Vec<String>) -> Option<(Self, Vec<Tag>)> {
        let (mut kinds, mut marks, mut outside) = (Vec::new(), Vec::new(), "O");
        for name in corpus.tags() {
            if name.eq_ignore_ascii_case("O") {
                outside = name;
                marks.push(None);
                continue;
            }
            let (part, kind) = parse(name)?;
            marks.push(Some((part, position(&mut kinds, kind))));
        }
        // Single letters are as likely to be parts of speech, unless they are just B, I and O.
        let has = |part| marks.iter().flatten().any(|mark| mark.0 == part);
        if kinds.is_empty() || kinds == [""] && !(has(Part::Inside) && marks.contains(&None)) {
            return None;
        }
        let (mut tag_of, mut bare_openings, mut entities) = (vec![OUTSIDE; corpus.tokens()], 0, 0);
        for sentence in corpus.ranges() {
            let mark = |token: usize| marks[usize::from(corpus.tag_of[sentence.start + token])];
            for Span { tokens, kind } in spans((0..sentence.len()).map(mark)) {
                entities += 1;
                bare_openings += usize::from(mark(tokens.start) == Some((Part::Inside, kind)));
                for token in tokens.clone() {
                    tag_of[sentence.start + token] = inner(Part::at(token, &tokens), kind);
                }
            }
        }
        let scheme = match has(Part::End) || has(Part::Single) {
            true if names.iter().any(|name| name.starts_with(['L', 'l', 'U', 'u'])) => {
                Scheme::Bilou
            }
            true => Scheme::Bioes,
            false if 2 * bare_openings > entities => Scheme::Iob1,
            false => Scheme::Iob2,
        };
        let letters = scheme.letters();
        let mut outer = vec![position(names, outside.to_owned()) as Tag];
        for kind in 0..kinds.len() {
            // Spelled like the corpus's first tag of this type.
            let like =
                &corpus.tags()[marks.iter().position(|mark| mark.is_some_and(|m| m.1 == kind))?];
            let is_lower = like.starts_with(char::is_lowercase);
            for letter in letters.map(|l| if is_lower { l.to_ascii_lowercase() } else { l }) {
                outer.push(position(names, format!("{letter}{}", &like[1..])) as Tag);
            }
        }
        Some((Self { scheme, outer }, tag_of))
    }

    /// The number of inner tags.
    pub fn tags(&self) -> usize {
        self.outer.len()
    }

    /// The name of each inner tag, given the tagger's own `names`.
    pub fn inner_names(&self, names: &[String]) -> Vec<String> {
        let name = |(tag, &outer): (usize, &Tag)| {
            let name = &names[usize::from(outer)];
            let Some((part, _)) = split(tag as Tag) else { return name.clone() };
            [['B', 'I', 'E', 'S'][part as usize]].into_iter().chain(name.chars().skip(1)).collect()
        };
        self.outer.iter().enumerate().map(name).collect()
    }

    /// Whether these types can belong to a tagger with so many names.
    pub fn fits(&self, names: usize) -> bool {
        self.outer.len() % 4 == 1 && self.outer.iter().all(|&tag| usize::from(tag) < names)
    }

    /// Whether two inner tags are written alike.
    pub fn look_alike(&self, a: Tag, b: Tag) -> bool {
        match self.scheme {
            Scheme::Iob1 => kin(a) == kin(b),
            _ => self.outer[usize::from(a)] == self.outer[usize::from(b)],
        }
    }

    /// Turns a sentence's inner tags, legal or not, into legal ones of the corpus's scheme.
    pub fn write(&self, tags: &mut [Tag]) {
        let spans = inner_spans(tags);
        tags.fill(self.outer[0]);
        self.scheme.each_part(&spans, |token, part, &kind| {
            tags[token] = self.outer[usize::from(inner(part, kind))];
        });
    }
}

/// Where `item` is in `list`, after adding it if need be.
fn position<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
