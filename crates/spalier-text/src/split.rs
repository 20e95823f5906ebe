//! Splits plain text into sentences and tokens.
//!
//! Unicode's rules give the bounds. They are then adjusted towards what treebanks do, and since
//! treebanks differ, the words that a tagger knows decide.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::Tagger;

/// Abbreviations that a capital follows in mid-sentence, and that a small corpus may lack.
const TITLES: [&str; 9] = ["Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Jr", "Mt", "vs"];
const APOSTROPHES: [char; 2] = ['\'', '’'];
const OPENERS: [char; 9] = ['(', '[', '<', '"', '\'', '“', '‘', '«', '„'];
const CLOSERS: [char; 8] = [')', ']', '>', '"', '\'', '”', '’', '»'];
const STOPS: [char; 3] = ['.', '!', '?'];

impl Tagger {
    /// The sentences of plain text, each as the byte ranges of its tokens.
    ///
    /// A line break counts as a space, unless it follows a sentence's last mark or an empty line.
    pub fn split(&self, text: &str) -> Vec<Vec<Range<usize>>> {
        let tokens = Tokens::of(text, self);
        // Unicode ends a sentence at every line break.
        let unwrapped = text.replace(['\n', '\r'], " ");
        let mut bounds = unwrapped.split_sentence_bound_indices().map(|(at, _)| at).peekable();
        let (mut sentences, mut first) = (Vec::new(), 0);
        for (index, (before, token)) in tokens.iter().zip(tokens.iter().skip(1)).enumerate() {
            while bounds.next_if(|&bound| bound < token.start).is_some() {}
            let (last, next) = (&text[before.clone()], &text[token.clone()]);
            let breaks =
                text[before.end..token.start].bytes().filter(|&byte| byte == b'\n').count();
            let is_bound = bounds.peek() == Some(&token.start);
            if breaks > 1
                || breaks == 1 && last.trim_matches(STOPS).is_empty()
                || is_bound && !self.goes_on(last, next)
            {
                sentences.push(tokens[first..=index].to_vec());
                first = index + 1;
            }
        }
        sentences.extend((first < tokens.len()).then(|| tokens[first..].to_vec()));
        sentences
    }

    /// Whether a sentence goes on where Unicode ends it, as in `Dr. Who` or `"Stop!" she said`.
    fn goes_on(&self, last: &str, next: &str) -> bool {
        if last.ends_with('.') && last.starts_with(char::is_alphabetic) {
            return last.starts_with(char::is_uppercase) || !self.knows(&next.to_lowercase());
        }
        last.ends_with(CLOSERS) && next.starts_with(char::is_lowercase)
    }
}

struct Tokens<'a> {
    text: &'a str,
    tagger: &'a Tagger,
    found: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    fn of(text: &'a str, tagger: &'a Tagger) -> Vec<Range<usize>> {
        let mut tokens = Self { text, tagger, found: Vec::new() };
        text.split_whitespace().for_each(|chunk| tokens.add_chunk(chunk));
        tokens.found
    }

    /// Adds the tokens of some text without spaces.
    fn add_chunk(&mut self, chunk: &str) {
        let whole = range_in(self.text, chunk);
        let is_emoticon = || chunk.starts_with([':', ';']) && self.tagger.knows(chunk);
        if chunk.bytes().all(|byte| byte.is_ascii_alphanumeric()) || is_emoticon() {
            return self.found.push(whole);
        }
        let Some(address) = address_in(chunk).map(|address| range_in(self.text, address)) else {
            return self.add_pieces(whole);
        };
        self.add_pieces(whole.start..address.start);
        self.found.push(address.clone());
        self.add_pieces(address.end..whole.end);
    }

    /// Adds Unicode's words and marks, joined where they belong together.
    fn add_pieces(&mut self, range: Range<usize>) {
        let text = self.text;
        let pieces: Vec<_> = text[range].split_word_bounds().collect();
        let mut rest = &pieces[..];
        while let Some(first) = rest.first() {
            let (token, after) = rest.split_at(self.pieces_in_token(rest));
            let end = range_in(text, token[token.len() - 1]).end;
            self.add_word(range_in(text, first).start..end);
            rest = after;
        }
    }

    /// How many of these neighbouring pieces make the next token.
    fn pieces_in_token(&self, pieces: &[&str]) -> usize {
        let is_word = |piece: &str| piece.starts_with(char::is_alphanumeric);
        let is_number = |piece: &str| piece.starts_with(|c: char| c.is_ascii_digit());
        let knows = |word: &str| self.tagger.knows(word);
        let links = pieces[1..].chunks_exact(2);
        match *pieces {
            ["@" | "#", name, ..] if name.starts_with(char::is_alphabetic) => 2,
            ["." | "!" | "?", ..] => pieces.iter().take_while(|p| p.starts_with(STOPS)).count(),
            [mark @ ("-" | "*" | "="), ..] => pieces.iter().take_while(|&&p| p == mark).count(),
            ["'" | "’", clitic] if clitic.len() <= 2 && knows(&format!("'{clitic}")) => 2,
            [first, ":" | "/" | "-", second, ..] if is_number(first) && is_number(second) => {
                let is_link =
                    |link: &&[&str]| [":", "/", "-"].contains(&link[0]) && is_number(link[1]);
                1 + 2 * links.take_while(is_link).count()
            }
            [first, "-" | "&", ..] if is_word(first) => {
                // Looking further would make a long chain cost its square.
                const LONGEST_COMPOUND: usize = 15;
                let links = links.take(LONGEST_COMPOUND);
                let links = links.take_while(|link| link[0] == pieces[1] && is_word(link[1]));
                let parts = &pieces[..1 + 2 * links.count()];
                let is_split = parts.iter().all(|part| knows(part)) && !knows(&parts.concat());
                if is_split { 1 } else { parts.len() }
            }
            [_, ".", ".", ..] => 1,
            [word, ".", ..] if self.is_abbreviation(word) => 2,
            _ => 1,
        }
    }

    /// Whether the full stop after `word` belongs to it.
    fn is_abbreviation(&self, word: &str) -> bool {
        let range = range_in(self.text, word);
        let is_initials = word
            .split('.')
            .all(|part| part.chars().count() <= 2 && part.starts_with(char::is_alphabetic));
        let is_initial = word.chars().count() == 1 && word.starts_with(char::is_uppercase);
        let goes_on = || {
            let after = self.text[range.end + 1..].trim_start_matches(' ');
            after.starts_with(|c: char| c.is_lowercase() || c.is_ascii_digit() || c == ',')
        };
        TITLES.contains(&word)
            || is_initials && word.contains('.')
            || is_initial && word != "I"
            || self.tagger.knows(&self.text[range.start..=range.end])
                && (goes_on() || !self.tagger.knows(word))
    }

    /// Adds a word, in two parts if the tagger knows one as a clitic: `do n't`, `Ann 's`, `l' eau`.
    fn add_word(&mut self, range: Range<usize>) {
        let word = &self.text[range.clone()];
        let knows = |part: &str| self.tagger.knows(&part.replace('’', "'").to_lowercase());
        let cut = word.rmatch_indices(APOSTROPHES).next().and_then(|(at, mark)| {
            let negation = word[..at].strip_suffix(['n', 'N']).map(str::len);
            let before =
                negation.into_iter().chain([at]).find(|&cut| cut > 0 && knows(&word[cut..]));
            let after = Some(at + mark.len()).filter(|&cut| at > 0 && knows(&word[..cut]));
            let is_whole = |cut| self.tagger.knows(word) && !knows(&word[..cut]);
            let is_name =
                |cut: usize| word[cut..].starts_with(char::is_uppercase) && word.starts_with('O');
            before
                .filter(|&cut| !is_whole(cut))
                .or(after.filter(|&cut| !self.tagger.knows(word) && !is_name(cut)))
        });
        match cut.filter(|&cut| cut < word.len()).map(|cut| range.start + cut) {
            Some(cut) => self.found.extend([range.start..cut, cut..range.end]),
            None => self.found.push(range),
        }
    }
}

/// The web or mail address that `chunk` holds between its punctuation.
fn address_in(chunk: &str) -> Option<&str> {
    let is_mark = |c| CLOSERS.contains(&c) || STOPS.contains(&c) || ",;:".contains(c);
    let core = chunk.trim_start_matches(OPENERS).trim_end_matches(is_mark);
    let is_mail =
        core.split_once('@').is_some_and(|(name, host)| !name.is_empty() && host.contains('.'));
    (is_mail || core.contains("://") || core.starts_with("www.")).then_some(core)
}

/// Where `part`, a slice of `text`, lies in it.
pub(crate) fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
