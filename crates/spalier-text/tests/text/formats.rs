//! Reading and writing files of text.

use std::path::Path;

use spalier::Runtime;
use spalier_io::Input;
use spalier_text::{Corpus, Format, Options, ReadOptions, Result, Tagger, WriteOptions};

fn read(text: &str) -> Result<Corpus> {
    let mut corpus = Corpus::default();
    corpus.add(Input::from_bytes("f", text.to_owned())?, &ReadOptions::default())?;
    Ok(corpus)
}

fn train(text: &str) -> Tagger {
    Tagger::train(&read(&text.repeat(20)).unwrap(), &Options::default()).unwrap()
}

fn tag_as(tagger: &Tagger, texts: &[&str], format: Option<Format>, probabilities: bool) -> String {
    let (folder, mut written) = (tempfile::tempdir().unwrap(), String::new());
    let paths = Vec::from_iter((0..texts.len()).map(|index| folder.path().join(index.to_string())));
    paths.iter().zip(texts).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    let reading = ReadOptions { format, ..ReadOptions::default() };
    let write = |piece: &str| {
        written += piece;
        Ok(())
    };
    tagger.tag_files(&paths, &reading, WriteOptions { probabilities, json: false }, write).unwrap();
    written
}

fn tag(tagger: &Tagger, text: &str) -> String {
    tag_as(tagger, &[text], None, false)
}

const POS: &str = "dogs/NOUN bark/VERB\n";
const CONLLU: &str = "# text = x\n1-2\tx\t_\t_\t_\t_\t_\t_\t_\t_\n1\tdogs\tdog\tNOUN\tA\t_\t2\tnsubj\t_\tK=V\n\
    1.1\ty\t_\tX\t_\t_\t_\t_\t_\t_\n2\tbark\tbark\tVERB\tB\t_\t0\troot\t_\t_\n\n";

#[test]
fn every_layout_gives_the_same_corpus() {
    for text in [
        "Ann/B-PER #/O\nruns/O\n",
        "Ann\tB-PER\n#\tO\n\t\nruns\tO",
        "\u{feff}Word\tTag\r\nAnn\tB-PER \r\n#\tO\r\n\r\n\r\nruns\tO\r\n",
        "Ann B-PER\r# O\r\r-DOCSTART- O\rruns O\r",
        "# id = 1\n1\tAnn\tB-PER\t-\tnote\n2\t#\tO\n\n1\truns\tO\n",
        "-DOCSTART- -X- -X- O\n\nAnn NNP B-NP B-PER\n# SYM O O\n\nruns VBZ B-VP O\n",
    ] {
        let corpus = read(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(corpus.words(), ["Ann", "#", "runs"], "{text:?}");
        assert_eq!(corpus.tags(), ["B-PER", "O"], "{text:?}");
        assert_eq!(corpus.sentences(), 2, "{text:?}");
    }
}

#[test]
fn words_without_a_tag_are_left_out() {
    let corpus = read("a\tX\nb\t_\nc\tY\n").unwrap();
    assert_eq!((corpus.tokens(), corpus.sentences(), corpus.untagged()), (2, 2, 1));
}

#[test]
fn faults_have_a_place() {
    let late = "a\tX\n\n".repeat(50_000) + "b\n";
    for (text, expected) in [
        ("\n\n", "f: the file is empty"),
        ("The dogs bark.\nSo do seals, at times.\n", "f: the words have no tags"),
        ("dogs\nbark\n", "f: the words have no tags"),
        ("a\t_\nb\t_\n", "f: column 2 holds no tags"),
        ("a/X b c/Y\n", "f:1: the word \"b\" has no tag"),
        ("a X\nNew York Y\nb X\n", "f:2: expected 2 columns, but this line has 3"),
        ("a\tX\tP\nb\tY\tQ\n", "f: it is not clear which column holds the tags: 2 (X Y), 3 (P Q)"),
        (&late, "f:100001: expected 2 columns"),
    ] {
        let message = read(text).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn only_the_tags_change() {
    let tagger = train(POS);
    assert_eq!(tag(&tagger, &CONLLU.replace("NOUN", "_").replace("VERB", "ADJ")), CONLLU);
    for (text, expected) in [
        ("", ""),
        ("dogs\nbark\n\n", "dogs\tNOUN\nbark\tVERB\n\n"),
        ("dogs  _  k\nbark  _  l", "dogs  NOUN  k\nbark  VERB  l\n"),
        ("dogs O\nbark B-X\n", "dogs O NOUN\nbark B-X VERB\n"),
        ("dogs/X  bark/_\n\n", "dogs/NOUN  bark/VERB\n\n"),
        ("dogs bark", POS),
    ] {
        assert_eq!(tag(&tagger, text), expected);
    }
    assert_eq!(
        tag_as(&tagger, &["dogs\n\n", "dogs", "dogs"], Some(Format::Columns), false),
        ["dogs\tNOUN\n"; 3].join("\n")
    );
    assert_eq!(
        tag_as(&tagger, &["dogs\n\ndogs bark\n"], Some(Format::Tokens), false),
        format!("dogs/NOUN\n\n{POS}")
    );
}

#[test]
fn conllu_takes_entities_and_probabilities_as_attributes() {
    let entities = tag(&train("dogs\tB-X\nbark\tO\n\n"), CONLLU);
    assert_eq!(
        entities,
        CONLLU.replace("K=V", "K=V|NE=B-X").replace("root\t_\t_", "root\t_\tNE=O")
    );
    let tagger = train(POS);
    let once = tag_as(&tagger, &[CONLLU], None, true);
    assert!(once.contains("\tK=V|TagProb=") && once.contains("root\t_\tTagProb="), "{once}");
    assert_eq!(tag_as(&tagger, &[&once], None, true), once);
}

#[test]
fn text_is_split_as_the_corpus_was() {
    let tagger = train("do/A n't/B 's/C l'/A well/A -/B known/C e-mail/A e/A mail/A etc./B\n");
    for (text, expected) in [
        ("I don't. Ann’s l'eau", "I do n't .|Ann ’s l' eau"),
        ("well-known e-mail", "well - known e-mail"),
        (
            "See (https://a.org/b?c=d), a@b.org, #x @y.",
            "See ( https://a.org/b?c=d ) , a@b.org , #x @y .",
        ),
        ("Dr. J. Lee paid $1,000.50 at 12:30, etc.", "Dr. J. Lee paid $ 1,000.50 at 12:30 , etc."),
        ("Title\n\nA wrapped\nLine.\nnext... one", "Title|A wrapped Line .|next ... one"),
        ("\"Stop!\" she said. 👩‍🌾 ᚠᚢ", "\" Stop ! \" she said .|👩‍🌾 ᚠᚢ"),
        (" \n", ""),
    ] {
        let words = |tokens: Vec<_>| {
            Vec::from_iter(tokens.into_iter().map(|at: std::ops::Range<usize>| &text[at])).join(" ")
        };
        assert_eq!(Vec::from_iter(tagger.split(text).into_iter().map(words)).join("|"), expected);
    }
}

#[test]
fn blocks_and_threads_leave_no_trace() {
    let tagger = train("Dogs/N bark/V ./P\n");
    for threads in [1, 3] {
        Runtime::default().threads(threads).run(|| {
            let text = tag(&tagger, &"Dogs bark. ".repeat(30_000));
            assert!(text == "Dogs/N bark/V ./P\n".repeat(30_000));
            let list = tag(&tagger, &"Dogs\r\nbark\r\n.\r\n\r\n".repeat(20_000));
            assert!(list == "Dogs\tN\nbark\tV\n.\tP\n\n".repeat(20_000));
        });
    }
    assert_eq!(tag(&tagger, &"bark\n".repeat(100_000)).lines().count(), 100_000);
}

#[test]
fn real_corpora_need_no_options() {
    let Some(data) = std::env::var_os("SPALIER_DATA") else {
        return eprintln!("skipped: SPALIER_DATA is not set");
    };
    for (name, sentences, tokens, tags) in [
        ("en_ewt-ud-test.conllu", 2077, 25_094, 17),
        ("uner_en_ewt-train.iob2", 12_543, 204_579, 7),
        ("uner_en_ewt-test.iob2", 2077, 25_097, 7),
        ("wnut17-train.conll", 3394, 62_730, 13),
        ("wnut17-dev.conll", 1009, 15_733, 13),
        ("wikigold-train.conll", 1399, 32_158, 5),
    ] {
        let path = Path::new(&data).join(format!("text/{name}.gz"));
        let corpus = Corpus::read(&[path], &ReadOptions::default()).unwrap();
        assert_eq!(
            (corpus.sentences(), corpus.tokens(), corpus.tags().len()),
            (sentences, tokens, tags),
            "{name}"
        );
    }
}
