//! Brill's tagger as its users see it. Unit tests hold the learner to its definition.

use spalier::Runtime;
use spalier_text::{Corpus, Method, Options, Tagger};

const BRILL: Options = Options { method: Method::Brill, rules: None, min_gain: None };

/// Ten times over, sentences of `word/TAG`. A `#` in a word becomes letters of that round alone.
fn corpus(sentences: &[&str]) -> Corpus {
    let mut corpus = Corpus::default();
    for round in 'a'..='j' {
        for sentence in sentences {
            let sentence = sentence.replace('#', &round.to_string().repeat(4));
            corpus.push(sentence.split(' ').map(|pair| pair.split_once('/').unwrap())).unwrap();
        }
    }
    corpus
}

fn races() -> Corpus {
    corpus(&["the/DET race/NOUN", "a/DET race/NOUN", "to/PART race/VERB"])
}

fn tags(tagger: &Tagger, sentence: &str) -> String {
    let tags = tagger.tag(&sentence.split_whitespace().collect::<Vec<_>>());
    tags.iter().map(|&tag| tagger.name(tag)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_rule_mends_the_most_frequent_tag_and_reads_as_english() {
    let tagger = Tagger::train(&races(), &BRILL).unwrap();
    assert_eq!(tags(&tagger, "to race the race"), "PART VERB DET NOUN");
    let [rule] = &tagger.rules()[..] else { panic!("one rule suffices") };
    let text = "NOUN → VERB if the previous tag is PART and the word has VERB as its second tag";
    assert_eq!((rule.to_string().as_str(), rule.mended, rule.made), (text, 10, 0));
}

#[test]
fn options_limit_the_rules() {
    let rules = |rules, min_gain| {
        Tagger::train(&races(), &Options { rules, min_gain, ..BRILL }).map(|one| one.rules().len())
    };
    assert_eq!(rules(Some(0), None).unwrap(), 0);
    assert_eq!(rules(None, Some(10)).unwrap(), 1);
    assert_eq!(rules(None, Some(11)).unwrap(), 0);
    assert!(rules(None, Some(0)).unwrap_err().to_string().contains("1 or more"));
}

#[test]
fn what_belongs_to_the_other_method_is_refused() {
    let refusal = Tagger::train(&races(), &Options { rules: Some(5), ..Options::default() });
    assert!(refusal.unwrap_err().to_string().contains("only the method brill"));
    let refusal = Tagger::train(&races(), &BRILL).unwrap().tag_with_probabilities(&["race"]);
    assert!(refusal.unwrap_err().to_string().contains("no probabilities"));
}

#[test]
fn unknown_words_are_guessed_from_their_ending_and_mended_by_rules() {
    let corpus = corpus(&["is/AUX #ing/VERB #ly/ADV", "is/AUX x#ing/VERB", "the/DET y#ing/NOUN"]);
    let tagger = Tagger::train(&corpus, &BRILL).unwrap();
    assert!(!tagger.knows("zooming") && tagger.knows("the"));
    assert_eq!(tags(&tagger, "is zooming oddly the zooming"), "AUX VERB ADV DET NOUN");
}

#[test]
fn entity_rules_name_bioes_tags_and_the_output_keeps_the_scheme() {
    let corpus = corpus(&["in/O York/B-LOC", "York/B-LOC is/O", "New/B-LOC York/I-LOC"]);
    let tagger = Tagger::train(&corpus, &BRILL).unwrap();
    assert!(
        tagger.rules()[0].to_string().starts_with("S-LOC → E-LOC if the previous tag is B-LOC")
    );
    assert_eq!(tags(&tagger, "in New York York"), "O B-LOC I-LOC B-LOC");
}

#[test]
fn the_file_is_the_same_on_any_threads_and_loads() {
    let train = || Tagger::train(&races(), &BRILL).unwrap().to_bytes();
    let bytes = Runtime::default().threads(1).run(train);
    assert_eq!(bytes, Runtime::default().threads(3).run(train));
    let loaded = Tagger::from_bytes(&bytes).unwrap();
    assert_eq!((loaded.method(), tags(&loaded, "to race").as_str()), (Method::Brill, "PART VERB"));
}

#[test]
fn odd_sentences_are_tagged() {
    let tagger = Tagger::train(&races(), &BRILL).unwrap();
    assert_eq!(tagger.tag(&[]), [0; 0]);
    assert_eq!(tagger.tag(&["", "👩‍👩‍👧", "İİİİİ", "ΟΔΟΣ", "東京"]).len(), 5);
    assert_eq!(tags(&tagger, &"to race ".repeat(50_000)), ["PART VERB"; 50_000].join(" "));
}

#[test]
fn two_words_or_1500_tags_can_be_learned() {
    for (count, repeats) in [(2, 1), (1500, 4)] {
        let names: Vec<String> = (0..count).map(|number| format!("t{number}")).collect();
        let mut corpus = Corpus::default();
        corpus.push(names.iter().cycle().take(count * repeats).map(|n| (&n[..], &n[..]))).unwrap();
        let tagger = Tagger::train(&corpus, &BRILL).unwrap();
        assert_eq!(tags(&tagger, &names.join(" ")), names.join(" "));
    }
}
