//! Tests of FASTA and BED.

mod genes;

use spalier::ndarray::{Array2, array};
use spalier::{Categorical, Chain, Hmm};
use spalier_dna::{Segmentation, read_assembly, read_fasta};
use spalier_io::columns::Target;
use spalier_io::{Dataset, Input, Output, Result};

/// A model with two states that cannot be told apart, and one symbol for each letter.
fn model_of(letters: &str) -> Hmm {
    let probs = Array2::from_elem((2, letters.len()), 1.0 / letters.len() as f64);
    let emission =
        Categorical::new(probs).unwrap().with_symbols(letters.chars().map(String::from).collect());
    let chain = Chain::new(vec![0.75, 0.25], array![[0.75, 0.25], [0.75, 0.25]]).unwrap();
    Hmm::new(chain, emission.unwrap()).unwrap()
}

fn read(content: &str, target: Target<'_>) -> Result<Dataset> {
    read_fasta([Input::from_bytes("g.fa", content.to_owned())], target)
}

/// The records in the dataset's own symbols, with `?` for a missing one.
fn spelled(content: &str, target: Target<'_>) -> String {
    let Dataset { sequences, symbols, grouping, .. } = read(content, target).unwrap();
    let letter = |step| {
        let mut code = [0.0];
        sequences.read_row(step, &mut code);
        if code[0].is_nan() { "?" } else { &symbols[code[0] as usize] }
    };
    let record = |index| {
        format!(
            "{}:{}",
            grouping.name(index),
            sequences.range(index).map(letter).collect::<String>()
        )
    };
    (0..sequences.count()).map(record).collect::<Vec<_>>().join(" ")
}

#[test]
fn everyday_forms_give_the_same_records() {
    for form in [
        ">a\u{a0}first\nACGT\nNRA\n>b\nGG\n",
        "\u{feff}\r\n>a\r\nacgu\r\n\r\nnya\r\n>empty\r\n>b\r\ngg",
        ">a\rACGT-XA\r;a comment\r> b\r  G G \r",
    ] {
        assert_eq!(spelled(form, Target::Inferred), "a:ACGT??A b:GG", "{form:?}");
    }
}

#[test]
fn letters_follow_the_model() {
    for (letters, expected) in [
        ("tgca", "a:acgtt?"),
        ("ACGU", "a:ACGUU?"),
        ("ACGTN", "a:ACGTTN"),
        ("ACGTacgt", "a:AcGTt?"),
    ] {
        assert_eq!(spelled(">a\nAcGTtN\n", Target::Model(&model_of(letters))), expected);
    }
    let protein = model_of("ACDEFGHIKLMNPQRSTVWY");
    assert_eq!(spelled(">p\nMnRUX*\n", Target::Model(&protein)), "p:MNR???");
    assert_eq!(spelled(">p\nMKVLEENPQ\n", Target::Inferred), "p:MKVLEENPQ");
}

#[test]
fn faults_are_reported_at_their_line() {
    let long = format!(
        ">a\r\n{}\r\n>b\r\n{}ACGTAZ\r\n",
        "ACGT".repeat(100_000),
        "ACGTA\r\n".repeat(100_000)
    );
    for (content, message) in [
        (&*long, "g.fa:100004: unknown symbol \"Z\""),
        ("\nACGT\n", "g.fa:2: expected a line that starts with \">\""),
        (">a\n>b\n", "g.fa: there is no data"),
    ] {
        let found = read(content, Target::Inferred).unwrap_err().to_string();
        assert!(found.starts_with(message), "{found}");
    }
}

#[test]
fn segments_end_with_their_record_and_are_scored_by_their_posteriors() {
    let model = model_of("ACGT").with_state_names(vec!["AT rich".into(), "GC".into()]).unwrap();
    let input = Input::from_bytes("g.fa", ">a\nACGTA\n>b\nGG\n");
    let (dataset, assembly) = read_assembly([input], Target::Model(&model)).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("out.bed");
    let mut output = Output::create(&file).unwrap();
    Segmentation::new(&model, &dataset, &assembly)
        .unwrap()
        .write_scored_bed(&mut output, &[0_u8, 0, 0, 1, 1, 1, 1], &[0, 1])
        .unwrap();
    output.finish().unwrap();
    let expected = "a\t0\t3\tAT_rich\t750\na\t3\t5\tGC\t250\nb\t0\t2\tGC\t250\n";
    assert_eq!(std::fs::read_to_string(file).unwrap(), expected);
}
