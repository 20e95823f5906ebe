//! Finds the columns of the words and the tags. Here they count from 0.

use super::layout::{CONLLU_WIDTH, Purpose};
use super::rows::{BLANK, Rows, is_entity_tag, most};
use super::{Column, Fault, Format, ReadOptions, Source};
use crate::Tagger;

const UPOS: usize = 3;
const XPOS: usize = 4;
pub(super) const FEATS: usize = 5;
pub(super) const MISC: usize = 9;

const UNIVERSAL_TAGS: [&str; 17] = [
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN",
    "PUNCT", "SCONJ", "SYM", "VERB", "X",
];

/// The shape of a file in columns.
pub(super) struct Columns {
    pub has_tabs: bool,
    pub has_header: bool,
    pub is_numbered: bool,
    /// The usual number of cells in a line, and the greatest where lines may differ.
    pub width: usize,
    pub full_width: usize,
    pub words: usize,
    /// `None` where the tags are to be added: as a column, or among CoNLL-U's attributes.
    pub tags: Option<usize>,
    /// The other columns that could hold tags, with their first values.
    others: Vec<(usize, String)>,
    format: Format,
}

impl Columns {
    pub fn choose(
        rows: &Rows<'_>,
        format: Format,
        options: &ReadOptions,
        purpose: Purpose<'_>,
    ) -> Result<Self, Fault> {
        let is_conllu = format == Format::Conllu;
        let width = if is_conllu { CONLLU_WIDTH } else { rows.width };
        let is_numbered = is_conllu || rows.are_numbered() && (width > 2 || !purpose.needs_tags());
        let source = purpose.tagger().and_then(|tagger| tagger.source);
        let source = source.filter(|source| (source.format, source.width) == (format, width));
        // Words in the first column or after an index are found without help.
        let moved = source.filter(|source| source.words > 1 || source.tags == 0);
        let words =
            options.words.map(|number| number.get() - 1).or(moved.map(|source| source.words));
        let mut columns = Self {
            has_tabs: rows.has_tabs || width == 1,
            has_header: rows.has_header,
            is_numbered,
            width,
            full_width: width,
            words: words.unwrap_or(is_numbered.into()),
            tags: None,
            others: Vec::new(),
            format,
        };
        if columns.may_be_ragged() {
            columns.full_width = rows.rows.iter().map(Vec::len).fold(width, usize::max);
        }
        let free = if is_conllu { UPOS..XPOS + 1 } else { is_numbered.into()..width };
        let free: Vec<_> = free.filter(|&column| column != columns.words).collect();
        let filled = free.iter().copied().filter(|&column| rows.values(column).next().is_some());
        columns.others = filled.map(|column| (column, rows.sample(column))).collect();

        let remembered =
            source.map(|source| source.tags).filter(|&tags| tags < width && tags != columns.words);
        columns.tags = match (options.tags, purpose.tagger()) {
            (Some(Column::Number(number)), _) => Some(number.get() - 1),
            (Some(Column::Upos), _) if is_conllu => Some(UPOS),
            (Some(Column::Xpos), _) if is_conllu => Some(XPOS),
            (Some(_), _) if columns.others.len() > 1 => return Err(columns.which()),
            (_, None) if is_conllu => Some(UPOS),
            (_, None) => None,
            (_, Some(tagger)) if is_conllu => remembered.or(conllu_column(tagger)),
            (_, Some(tagger)) => column_for(tagger, rows, &free, remembered),
        };
        if purpose.needs_tags() && columns.tags.is_none() {
            columns.tags = Some(columns.usual_tags(rows, &free)?);
        }
        if !purpose.needs_tags() && !is_conllu && columns.tags == Some(columns.full_width) {
            columns.tags = None;
        }
        columns.check(rows)?;
        Ok(columns)
    }

    /// Universal NER numbers its tokens, and has notes after the tag on some lines only.
    pub fn may_be_ragged(&self) -> bool {
        self.format == Format::Columns && self.is_numbered && self.has_tabs
    }

    pub fn source(&self) -> Option<Source> {
        Some(Source { format: self.format, width: self.width, words: self.words, tags: self.tags? })
    }

    /// The only column that could hold tags, or the one with the entities.
    fn usual_tags(&self, rows: &Rows<'_>, free: &[usize]) -> Result<usize, Fault> {
        let filled = Vec::from_iter(self.others.iter().map(|(column, _)| *column));
        let marks_spans = |column: &usize| most(rows.values(*column), is_entity_tag);
        let spans = Vec::from_iter(filled.iter().copied().filter(marks_spans));
        match (&filled[..], &spans[..]) {
            _ if self.format == Format::Conllu => Err(self.which()),
            ([], _) => free.first().copied().ok_or(Fault::Untagged),
            (&[only], _) | (_, &[only]) => Ok(only),
            // CoNLL-2003 has parts of speech, chunks and entities.
            (&[.., _, second, third], &[chunks, entities])
                if (second, third) == (chunks, entities) =>
            {
                Ok(entities)
            }
            _ => Err(self.which()),
        }
    }

    fn check(&self, rows: &Rows<'_>) -> Result<(), Fault> {
        let last = self.tags.unwrap_or(0).max(self.words);
        if last >= self.full_width && !rows.rows.is_empty() {
            let columns = (0..self.full_width)
                .map(|column| format!("{} {}", self.name(column), rows.sample(column)));
            return Err(Fault::NoColumn { column: last + 1, columns: columns.collect() });
        }
        if self.tags == Some(self.words) { Err(Fault::SameColumn(self.words + 1)) } else { Ok(()) }
    }

    /// The fault of a file in which no word turned out to have a tag.
    pub fn blank(&self) -> Fault {
        let (columns, example) = self.choices();
        Fault::BlankColumn { column: self.name(self.tags.unwrap_or(0)), columns, example }
    }

    fn which(&self) -> Fault {
        match self.choices() {
            (columns, Some(example)) => Fault::WhichColumn { columns, example },
            _ => Fault::Untagged,
        }
    }

    fn choices(&self) -> (Vec<String>, Option<String>) {
        let mut others = self.others.iter().filter(|(column, _)| Some(*column) != self.tags);
        let list =
            others.clone().map(|(column, sample)| format!("{} {sample}", self.name(*column)));
        (list.collect(), others.next_back().map(|(column, _)| self.name(*column)))
    }

    fn name(&self, column: usize) -> String {
        match (self.format, column) {
            (Format::Conllu, UPOS) => Column::Upos.to_string(),
            (Format::Conllu, XPOS) => Column::Xpos.to_string(),
            _ => (column + 1).to_string(),
        }
    }
}

/// Where the tags of a tagger belong that did not learn from CoNLL-U. Entities have no column.
fn conllu_column(tagger: &Tagger) -> Option<usize> {
    let is_universal = tagger.names().iter().all(|name| UNIVERSAL_TAGS.contains(&name.as_str()));
    tagger.scheme().is_none().then_some(if is_universal { UPOS } else { XPOS })
}

/// The column that holds this tagger's kind of tags, or is kept free for them.
fn column_for(
    tagger: &Tagger,
    rows: &Rows<'_>,
    free: &[usize],
    remembered: Option<usize>,
) -> Option<usize> {
    let names: foldhash::HashSet<_> = tagger.names().iter().map(String::as_str).collect();
    let is_known = |cell| names.contains(cell);
    let fits = |column: &usize| most(rows.values(*column), is_known);
    let is_placeholder = |column: &usize| {
        let first = rows.column(*column).next();
        rows.column(*column).all(|cell| Some(cell) == first)
    };
    let known = |column: &usize| rows.values(*column).filter(|cell| is_known(cell)).count();
    let free = free.iter().copied();
    remembered
        .filter(|column| fits(column) || is_placeholder(column))
        .or_else(|| free.clone().filter(fits).max_by_key(known))
        .or_else(|| free.clone().find(|&column| rows.column(column).all(|cell| cell == BLANK)))
}
