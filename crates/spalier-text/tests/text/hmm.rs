//! The hidden Markov tagger, its entities and its file.

use spalier::Runtime;
use spalier_text::{Corpus, Options, Scheme, Tagger};

/// Learns from twenty copies of sentences of `word/TAG`.
fn trained(sentences: &[&str]) -> Tagger {
    let mut corpus = Corpus::default();
    for sentence in sentences.iter().cycle().take(20 * sentences.len()) {
        corpus.push(sentence.split(' ').map(|token| token.split_once('/').unwrap())).unwrap();
    }
    Tagger::train(&corpus, &Options::default()).unwrap()
}

fn tags<'a>(tagger: &'a Tagger, text: &str) -> Vec<&'a str> {
    tagger
        .tag(&text.split_whitespace().collect::<Vec<_>>())
        .into_iter()
        .map(|tag| tagger.name(tag))
        .collect()
}

#[test]
fn a_tag_can_depend_on_the_tag_two_back() {
    let tagger = trained(&["a/A m/M x/P", "b/B m/M x/Q"]);
    assert_eq!(
        (tags(&tagger, "a m x"), tags(&tagger, "b m x")),
        (vec!["A", "M", "P"], vec!["B", "M", "Q"])
    );
}

#[test]
fn unknown_words_are_tagged_by_their_spelling() {
    let tagger = trained(&[
        "slowly/ADV",
        "badly/ADV",
        "oddly/ADV",
        "going/VERB",
        "eating/VERB",
        "trying/VERB",
        "12/NUM",
        "345/NUM",
    ]);
    let guesses = ["quickly", "jumping", "6789"].map(|word| tags(&tagger, word)[0]);
    assert_eq!(guesses, ["ADV", "VERB", "NUM"]);
    assert!(tagger.knows("going") && !tagger.knows("Going"));
}

#[test]
fn probabilities_follow_the_corpus() {
    let tagger = trained(&["x/A", "x/A", "x/A", "x/B", "y/B z/C"]);
    let (found, probabilities) = tagger.tag_with_probabilities(&["x"]).unwrap();
    assert_eq!(tagger.name(found[0]), "A");
    assert!((probabilities[0] - 0.75).abs() < 0.1, "{probabilities:?}");
}

#[test]
fn entities_come_out_legal_in_the_scheme_of_the_corpus() {
    let words = ["New", "York", "Ann", "Lee", "saw", "Zyx", "🙂"];
    for (scheme, [one, two, three, four]) in [
        (Scheme::Iob1, ["I-PER", "I-LOC", "I-LOC", "B-LOC"]),
        (Scheme::Iob2, ["B-PER", "B-LOC", "I-LOC", "B-LOC"]),
        (Scheme::Bioes, ["S-PER", "B-LOC", "E-LOC", "S-LOC"]),
    ] {
        let tagger =
            trained(&[&format!("Ann/{one} saw/O New/{two} York/{three} Lee/{four}"), "saw/O"]);
        assert_eq!(tagger.scheme(), Some(scheme));
        assert_eq!(tags(&tagger, "Ann saw New York Lee"), [one, "O", two, three, four]);
        for number in 0..words.len().pow(4) {
            let text = [1, 7, 49, 343].map(|unit| words[number / unit % 7]).join(" ");
            let found = [&["O"], &tags(&tagger, &text)[..], &["O"]].concat();
            for pair in found.windows(2) {
                let (goes_on, is_alike) =
                    (pair[1].starts_with(['I', 'E']), pair[0][1..] == pair[1][1..]);
                let is_legal = match scheme {
                    Scheme::Iob1 => is_alike || !pair[1].starts_with('B'),
                    Scheme::Iob2 => is_alike || !goes_on,
                    _ => pair[0].starts_with(['B', 'I']) == goes_on && (is_alike || !goes_on),
                };
                assert!(is_legal, "{text}: {found:?}");
            }
        }
    }
}

#[test]
fn odd_sentences_are_tagged() {
    let tagger = trained(&["the/D dog/N barks/V", "a/D cat/N"]);
    assert_eq!(tagger.tag(&[]).len(), 0);
    assert_eq!(tagger.tag(&["", "🙂", "İß", "日本語", &"long".repeat(10_000)]).len(), 5);
    let (found, probabilities) =
        tagger.tag_with_probabilities(&["the", "ŋ"].repeat(50_000)).unwrap();
    assert_eq!(found.len(), 100_000);
    assert!(probabilities.iter().all(|p| (0.0..=1.0).contains(p)));
}

#[test]
fn a_file_is_the_same_on_any_threads_and_damage_is_noticed() {
    let on = |threads| {
        Runtime::default()
            .threads(threads)
            .run(|| trained(&["a/A m/M x/P", "b/B m/M x/Q"]).to_bytes())
    };
    let mut bytes = on(1);
    assert_eq!(bytes, on(3));
    assert_eq!(tags(&Tagger::from_bytes(&bytes).unwrap(), "b m x"), ["B", "M", "Q"]);
    let problem = |bytes: &[u8]| Tagger::from_bytes(bytes).unwrap_err().to_string();
    assert!(problem(&bytes[..100]).contains("damaged"));
    assert!(problem(b"spalier-tagger/2\n").contains("upgrade"));
    assert!(problem(b"{}").contains("not a tagger"));
    bytes[500] ^= 1;
    assert!(problem(&bytes).contains("damaged"));
}
