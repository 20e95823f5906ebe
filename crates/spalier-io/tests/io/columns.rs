use spalier_io::columns::{
    Column, DataError, FamilyName, Grouping, Target, Text, choose_columns, encode, find_column,
    infer_family,
};

use crate::support::{model_of, shown, strings};

fn words(name: &str, words: &[&str]) -> Column<'static> {
    Column::text(name, words.iter().map(|&word| Some(word)).collect())
}

fn encoded(column: Column<'_>, target: Target<'_>) -> Result<String, DataError> {
    let grouping = Grouping::from_lengths(vec![column.rows()]);
    encode(vec![column], &grouping, target).map(|encoded| shown(&encoded.sequences))
}

#[test]
fn the_family_follows_from_the_values() {
    assert_eq!(infer_family(&[words("", &["a", "b"])]).unwrap(), FamilyName::Categorical);
    assert_eq!(infer_family(&[Column::numbers("", vec![1.0, 2.5])]).unwrap(), FamilyName::Gaussian);
    let whole = infer_family(&[Column::numbers("", vec![1.0, f64::NAN])]);
    assert!(matches!(whole, Err(DataError::WhichFamily { .. })));
    let damaged = infer_family(&[words("", &["1.5", "2.5", "oops"])]);
    assert!(matches!(damaged, Err(DataError::NotANumber { row: 2, .. })));
}

#[test]
fn whole_numbers_index_symbols_unless_those_are_whole_numbers() {
    let numbers = || Column::numbers("", vec![1.0, f64::NAN, 2.0]);
    assert_eq!(encoded(numbers(), Target::Model(&model_of(&["a", "b", "c"]))).unwrap(), "1 NaN 2");
    assert_eq!(encoded(numbers(), Target::Model(&model_of(&["1", "2", "3"]))).unwrap(), "0 NaN 1");
    let beyond = encoded(numbers(), Target::Model(&model_of(&["a", "b"])));
    assert!(matches!(beyond, Err(DataError::UnknownSymbol { row: 2, .. })));
}

#[test]
fn new_symbols_are_sorted_and_may_number_more_than_a_byte_holds() {
    let target = Target::Family(FamilyName::Categorical);
    assert_eq!(encoded(words("", &["10", "9", "9.0", "-1"]), target).unwrap(), "2 1 1 0");
    for count in [255, 256, 300] {
        let values: Vec<f64> = (0..count).map(f64::from).collect();
        let expected: Vec<_> = values.iter().map(f64::to_string).collect();
        assert_eq!(encoded(Column::numbers("", values), target).unwrap(), expected.join(" "));
    }
    let fraction = encoded(Column::numbers("", vec![1.0, 1.5]), target);
    assert!(matches!(fraction, Err(DataError::NotWhole { row: 1, .. })));
}

#[test]
fn interleaved_ids_are_gathered_and_can_be_traced_back() {
    let grouping = Grouping::by_id(&Column::numbers("id", vec![7.0, 3.0, 7.0, 3.0, 9.0])).unwrap();
    let x = Column::numbers("x", vec![0.5, 1.5, 2.5, 3.5, 4.5]);
    let y = Column::numbers("y", vec![0.0, 1.0, 2.0, 3.0, 4.0]);
    let encoded = encode(vec![x, y], &grouping, Target::Inferred).unwrap();
    assert_eq!(shown(&encoded.sequences), "0.5,0 2.5,2 | 1.5,1 3.5,3 | 4.5,4");
    assert_eq!(grouping.name(1), "3");
    assert!((0..5).all(|row| grouping.row(grouping.step(row)) == row));
}

#[test]
fn dictionary_codes_leave_unused_words_out() {
    let mut text = Text::default();
    text.extend_from_codes([2, Text::MISSING, 0, 2], &["a", "unused", "c"]);
    assert_eq!(text.words(), ["c", "a"]);
    assert_eq!(text.codes(), [0, Text::MISSING, 1, 0]);
}

#[test]
fn columns_are_found_by_name_then_loosely_then_by_position() {
    let names = ["Adj Close", "x", "X", "1"];
    for (wanted, index) in [("adj_close", 0), ("X", 2), ("1", 3), ("2", 1)] {
        assert_eq!(find_column(&names, wanted).unwrap(), index);
    }
    assert!(matches!(find_column(&["a", "a"], "a"), Err(DataError::DuplicateColumn(_))));
}

#[test]
fn dates_and_ids_are_no_candidates() {
    let columns = [
        words("date", &["2020-01", "2020-02", "2020-03"]),
        words("id", &["a", "a", "b"]),
        Column::numbers("flow", vec![0.5, 1.0, 2.0]),
    ];
    assert_eq!(choose_columns(&columns, &[], &[1], Target::Inferred).unwrap(), [2]);
    let Err(DataError::WhichColumns { candidates }) =
        choose_columns(&columns, &[], &[], Target::Inferred)
    else {
        panic!("two columns are candidates");
    };
    assert_eq!(candidates, strings(&["id", "flow"]));
}
