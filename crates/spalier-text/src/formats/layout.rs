//! Recognises a file's format from its first lines and its name.

use foldhash::HashSet;
use unicode_segmentation::UnicodeSegmentation;

use super::columns::Columns;
use super::rows::{BLANK, Rows, is_entity_tag, is_index, most};
use super::{Column, Fault, Format, ReadOptions};
use crate::Tagger;

pub(super) const CONLLU_WIDTH: usize = 10;

/// Why a file is read.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Train,
    Evaluate(&'a Tagger),
    Tag(&'a Tagger),
}

impl<'a> Purpose<'a> {
    pub fn tagger(self) -> Option<&'a Tagger> {
        match self {
            Self::Train => None,
            Self::Evaluate(tagger) | Self::Tag(tagger) => Some(tagger),
        }
    }

    pub fn needs_tags(self) -> bool {
        !matches!(self, Self::Tag(_))
    }
}

/// All that is needed to take a file apart.
pub(super) struct Layout<'a> {
    pub format: Format,
    pub purpose: Purpose<'a>,
    /// Set for the formats that have columns.
    pub columns: Option<Columns>,
}

impl<'a> Layout<'a> {
    pub fn detect(
        head: &str,
        extension: &str,
        options: &ReadOptions,
        purpose: Purpose<'a>,
    ) -> Result<Self, Fault> {
        let rows = Rows::new(head);
        let format =
            options.format.unwrap_or_else(|| recognise(&rows, extension, options, purpose));
        if purpose.needs_tags() && rows.rows.is_empty() && format != Format::Slash {
            return Err(Fault::Empty);
        }
        let columns = match format {
            Format::Conllu | Format::Columns => {
                Some(Columns::choose(&rows, format, options, purpose)?)
            }
            Format::Tokens | Format::Text if purpose.needs_tags() => return Err(Fault::Untagged),
            _ => None,
        };
        Ok(Self { format, purpose, columns })
    }
}

fn recognise(
    rows: &Rows<'_>,
    extension: &str,
    options: &ReadOptions,
    purpose: Purpose<'_>,
) -> Format {
    let is_even = most(&rows.rows, |row| row.len() == rows.width);
    let is_indexed = most(rows.column(0), is_index);
    let has_ten = rows.width == CONLLU_WIDTH
        && is_indexed
        && (rows.has_tabs || rows.are_numbered() && is_even && has_tag_column(rows));
    if has_ten || extension == "conllu" && (is_indexed || rows.rows.is_empty()) {
        return Format::Conllu;
    }
    if has_slashes(rows, purpose) {
        return Format::Slash;
    }
    // Some scripts write whole sentences without a space.
    let is_list = rows.width == 1
        && rows.rows.iter().filter(|row| row.len() > 1).count() * 10 <= rows.rows.len()
        && most(rows.column(0), |cell| cell.unicode_words().nth(3).is_none());
    let is_named = ["conll", "iob", "iob2", "bio", "bioes", "tsv"].contains(&extension)
        || options.words.is_some()
        || matches!(options.tags, Some(Column::Number(_)));
    let has_rows = rows.rows.len() > 1 || purpose.needs_tags();
    let is_tabbed = rows.has_tabs && most(rows.column(0), |cell| cell.split(' ').nth(2).is_none());
    let is_spaced = (is_even || purpose.needs_tags()) && has_tag_column(rows);
    if is_named || has_rows && (is_tabbed || is_list || is_spaced) {
        Format::Columns
    } else {
        Format::Text
    }
}

fn has_slashes(rows: &Rows<'_>, purpose: Purpose<'_>) -> bool {
    let tags = rows.rows.iter().flatten().map(|token| {
        let (word, tag) = token.rsplit_once('/')?;
        (!word.is_empty() && !tag.is_empty() && !tag.contains(' ')).then_some(tag)
    });
    // A few words such as "and/or" are still text.
    let is_tag = |tag: &str| match purpose {
        Purpose::Tag(tagger) => is_capitals(tag) || tagger.names().iter().any(|name| name == tag),
        _ => true,
    };
    most(tags.clone(), |tag| tag.is_some())
        && most(tags.flatten(), |tag| is_tag(tag) || tag == BLANK)
}

fn is_capitals(cell: &str) -> bool {
    cell.contains(char::is_uppercase) && !cell.contains(char::is_lowercase)
}

/// Tags are written in capitals, or are far fewer than the words.
fn has_tag_column(rows: &Rows<'_>) -> bool {
    let different = |column| rows.column(column).collect::<HashSet<_>>().len();
    let words = different(0);
    let is_shouted = most(rows.column(0), is_capitals) && rows.width > 4;
    (1..rows.width.min(2 * CONLLU_WIDTH)).any(|column| {
        let cells = rows.column(column);
        let is_tag =
            |cell| cell == BLANK || is_capitals(cell) || cell.len() > 1 && is_entity_tag(cell);
        let is_closed = (2..=words / 4).contains(&different(column))
            && most(&rows.rows, |row| row.len() == rows.width)
            && rows.width <= 4;
        !is_shouted && most(cells.clone(), is_tag)
            || is_closed && most(cells, |cell| cell.contains(char::is_alphabetic))
    })
}
