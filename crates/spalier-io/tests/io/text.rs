use spalier_io::columns::{FamilyName, Target};
use spalier_io::{Format, Input, ReadOptions, read_text};

use crate::support::{model_of, shown};

fn read(content: &'static str, target: Target<'_>) -> String {
    let options = ReadOptions { target, ..ReadOptions::default() };
    match read_text([Input::from_bytes("t.txt", content)], &options) {
        Ok(dataset) => shown(&dataset.sequences),
        Err(error) => error.to_string(),
    }
}

#[test]
fn symbols_are_words_or_characters() {
    assert_eq!(read("Sun  Rain\r\n\r\n Rain\r\n", Target::Inferred), "1 0 | 0");
    assert_eq!(read("abé\nba\n", Target::Inferred), "0 1 2 | 1 0");
    assert_eq!(read("Sun\nRain\n", Target::Model(&model_of(&["Rain", "Sun"]))), "1 | 0");
    let coin = model_of(&["H", "T"]);
    assert_eq!(read("HHT TH\n", Target::Model(&coin)), "0 0 1 1 0");
    assert_eq!(read("H NA T\n", Target::Model(&coin)), "0 NaN 1");
    assert_eq!(read("12 NA 3\n4\n", Target::Family(FamilyName::Poisson)), "12 NaN 3 | 4");
}

#[test]
fn an_unknown_symbol_is_named_with_its_line() {
    let message = read("H T\n\nT X\n", Target::Model(&model_of(&["H", "T"])));
    assert_eq!(message, "t.txt:3: unknown symbol \"X\"; the model's symbols are \"H\", \"T\"");
}

#[test]
fn a_file_without_a_telling_name_is_judged_by_its_content() {
    for (content, format) in [
        ("\n>chr1\nACGT\n", Format::Fasta),
        ("sky,state\nSun,High\nRain,Low\n", Format::Table),
        ("count\n13\n14\n", Format::Table),
        ("0.5\n1.5\n", Format::Table),
        ("0.5 1.5\n2.5 3.5\n", Format::Table),
        ("0101\n0011\n", Format::Text),
        ("0 1 0\n1 1 0\n", Format::Text),
        ("yes , it is\nno , it is not\nwell , maybe\n", Format::Text),
        ("Sun Rain\nRain Sun\n", Format::Text),
    ] {
        let input = Input::from_bytes("data", content).unwrap();
        assert_eq!(Format::detect(&input, &ReadOptions::default()).unwrap(), format, "{content:?}");
    }
}
