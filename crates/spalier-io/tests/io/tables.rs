use spalier::Runtime;
use spalier_io::columns::{FamilyName, Target};
use spalier_io::{Decimal, Format, Input, Missing, Output, ReadOptions, Table, read_tables};

use crate::support::{model_of, shown, strings};

fn read(content: impl AsRef<[u8]>, options: &ReadOptions<'_>) -> String {
    match read_tables([Input::from_bytes("t.csv", content.as_ref().to_vec())], options) {
        Ok((dataset, _)) => shown(&dataset.sequences),
        Err(error) => error.to_string(),
    }
}

fn gaussian() -> ReadOptions<'static> {
    ReadOptions { target: Target::Family(FamilyName::Gaussian), ..ReadOptions::default() }
}

#[test]
fn everyday_forms_give_the_same_values() {
    let forms = [
        "day,flow\nMon,1.5\nTue,NA\nWed,1200\n",
        "day,flow\r\nMon,1.5\r\nTue,\r\nWed,1200",
        "day,flow\rMon,1.5\rTue,n/a\rWed,1.2e3\r",
        "day,flow\r\r\nMon,1.5\r\r\nTue,NaN\r\r\nWed,1200\r\r\n",
        "\u{feff}day;flow\nMon;1,5\nTue;#N/A\nWed;1.200,0\n",
        "sep=;\nday;flow\nMon;1,5\nTue;-\nWed;1 200\n",
        "day\tflow\nMon\t1.5\nTue\t\nWed\t1,200\n",
        "Day , FLOW \nMon , 1.5\nTue , null\nWed , 1200\n",
        "River flow\n\nday,flow\nMon,1.5\n\nTue,NA\n,\nWed,1200\n\n",
        "River flow,\nday,flow,\nMon,1.5,\nTue,NA,\nWed,1200,\n",
        "Flow, by day\n\nday,flow\nMon,1.5\nTue,NA\nWed,1200\n",
        "# measured at noon\nday,flow\nMon,1.5\n# gauge broken\nTue,NA\nWed,1200\n",
        "\"day\",\"flow\"\n\"1\",\"Mon\",1.5\n\"2\",\"Tue\",NA\n\"3\",\"Wed\",1200\n",
        ",day,flow\n0,Mon,1.5\n1,Tue,\n2,Wed,1200.0\n",
        "day,flow\n\"Mon, \"\"wet\"\"\nday\",\"1.5\"\n5\" Tue,NA\nWed,\"1,200\"\n",
        "day,flow\nMon,1.5\nTue,NA\nday,flow\nWed,1200\n",
        "day   flow\nMon    1.5\nTue     NA\nWed   1200\n",
        "sep=,\nflow\n1.5\nNA\n1200\n",
        "flow\n1,5\nNA\n1200\n",
        "flow\n1.5\n\"\"\n1200\n\n",
    ];
    let columns = strings(&["flow"]);
    for form in forms {
        assert_eq!(read(form, &ReadOptions::default()), "1.5 NaN 1200", "{form:?}");
        let named = ReadOptions { columns: &columns, ..gaussian() };
        assert_eq!(read(form, &named), "1.5 NaN 1200", "{form:?} by name");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{}", forms[0]).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16, &ReadOptions::default()), "1.5 NaN 1200");
}

#[test]
fn a_first_row_of_values_is_no_header() {
    assert_eq!(read("Mon,1.5\nTue,2\nWed,3\n", &gaussian()), "1.5 2 3");
    assert_eq!(read("NA\n0\n2.5\n", &gaussian()), "NaN 0 2.5");
    assert_eq!(read("0\n1\n2.5\n", &gaussian()), "0 1 2.5");
    assert_eq!(read("0\n1.0\n2.5\n", &gaussian()), "1 2.5", "pandas numbers its columns");
    assert_eq!(read("b\na\nb\n", &ReadOptions::default()), "1 0 1");
    let model = model_of(&["a", "b"]);
    assert_eq!(
        read("b\na\na\n", &ReadOptions { target: Target::Model(&model), ..gaussian() }),
        "1 0 0"
    );
}

#[test]
fn a_title_above_a_column_of_words_is_no_symbol() {
    assert_eq!(read("Weather report\n\nsky\nSun\nRain\nSun\n", &ReadOptions::default()), "1 0 1");
}

#[test]
fn words_that_are_unlikely_symbols_need_the_family_named() {
    let quarters =
        (1990..2020).fold("quarter\n".to_owned(), |text, year| format!("{text}{year}Q1\n"));
    let categorical =
        ReadOptions { target: Target::Family(FamilyName::Categorical), ..ReadOptions::default() };
    for (content, cause) in
        [(&*quarters, "never repeats"), ("sky\nSun\nRain\nsun\n", "one symbol or two")]
    {
        assert!(read(content, &ReadOptions::default()).contains(cause));
        assert!(!read(content, &categorical).starts_with("t.csv"));
    }
}

#[test]
fn an_empty_row_that_could_be_a_gap_is_never_guessed() {
    let declared = ReadOptions { missing: Missing::declared(strings(&[""])), ..gaussian() };
    assert_eq!(
        read("x\n1\n\n2\n", &gaussian()),
        "t.csv:3: the empty row could be a missing value or just spacing"
    );
    assert_eq!(read("x\n1\n\n2\n", &declared), "1 NaN 2");
    let columns = strings(&["x", "y"]);
    let both = ReadOptions { columns: &columns, ..gaussian() };
    assert!(read("x,y\n1,2\n,\n3,4\n", &both).starts_with("t.csv:3: the empty row"));
    assert_eq!(read("x,y\n1,2\n\n3,4\n", &both), "1,2 3,4");
}

#[test]
fn the_word_na_is_never_guessed() {
    let content = "region\nEU\nNA\nEU\n";
    let declaring = |word| ReadOptions {
        missing: Missing::declared(strings(&[word])),
        ..ReadOptions::default()
    };
    assert_eq!(
        read(content, &ReadOptions::default()),
        "t.csv:3: \"NA\" could be a symbol or a missing value"
    );
    assert_eq!(read(content, &declaring("NA")), "0 NaN 0");
    assert_eq!(read(content, &declaring("")), "0 1 0");
    for (symbols, expected) in [(["EU", "NA"], "0 1 0"), (["EU", "SA"], "0 NaN 0")] {
        let model = model_of(&symbols);
        assert_eq!(
            read(content, &ReadOptions { target: Target::Model(&model), ..gaussian() }),
            expected
        );
    }
}

#[test]
fn a_mark_that_could_group_thousands_is_never_guessed() {
    for (content, point, comma) in [
        ("d\tx\na\t1,234\nb\t5\nc\t6\n", "1234 5 6", "1.234 5 6"),
        ("d;x\na;1.234\nb;5\nc;6\n", "1.234 5 6", "1234 5 6"),
    ] {
        assert!(read(content, &gaussian()).ends_with("could have decimals or grouped thousands"));
        assert_eq!(
            read(content, &ReadOptions { decimal: Some(Decimal::Point), ..gaussian() }),
            point
        );
        assert_eq!(
            read(content, &ReadOptions { decimal: Some(Decimal::Comma), ..gaussian() }),
            comma
        );
    }
}

#[test]
fn faults_are_reported_at_their_line() {
    for (content, message) in [
        (
            "d,x\r\n\r\n\"a\nb\",1\r\nc,2\r\nd,1..5\r\n",
            "t.csv:6: column \"x\" holds \"1..5\", not a number",
        ),
        ("d,x\na,1\nb,2,3\nc,3\n", "t.csv:3: the table has 2 columns but this row has 3"),
        ("d,x\na,1\nb\nc,3\n", "t.csv:3: the table has 2 columns but this row has 1"),
        ("d,x\na,1\n\"b,2\nc,3\n", "t.csv:3: a quoted cell starts in this row and is not closed"),
        ("d,x\na,1\nb,2\nTotal,3\n", "t.csv:4: the last row starts with \"Total\""),
        ("d,x\n", "t.csv: there is no data"),
        ("\n\n", "t.csv: there is no data"),
    ] {
        let found = read(content, &gaussian());
        assert!(found.starts_with(message), "{found}");
    }
    assert_eq!(read(b"w\na\n\xe9\na\n", &ReadOptions::default()), "t.csv:3: the text is not UTF-8");
}

#[test]
fn a_table_of_many_blocks_is_read_and_echoed_on_any_number_of_threads() {
    const ROWS: usize = 30_000;
    let row =
        |n: usize| format!("{},\"a note, over\r\ntwo lines, that says \"\"{n}\"\"\",{n}.5", n % 3);
    let content = (0..ROWS).fold("id,note,x\r\n".to_owned(), |text, n| text + &row(n) + "\r\n");
    let expected = (0..ROWS)
        .fold("id,note,x,again\n".to_owned(), |text, n| text + &format!("{},{n}.5\n", row(n)));
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("echo.csv");
    let columns = strings(&["x"]);
    let options = ReadOptions { columns: &columns, by: Some("id"), ..gaussian() };
    for threads in [1, 3] {
        Runtime::default().threads(threads).run(|| {
            let (dataset, tables) =
                read_tables([Input::from_bytes("t.csv", content.clone())], &options).unwrap();
            assert_eq!(dataset.place(2, ROWS / 3 - 1).line, Some(2 * ROWS as u64));
            let mut output = Output::create(&path).unwrap();
            Table::echo(&tables, &mut output, &strings(&["again"]), |row, writer| {
                let mut value = [0.0];
                dataset.sequences.read_row(dataset.grouping.step(row), &mut value);
                writer.number(value[0]);
            })
            .unwrap();
            output.finish().unwrap();
        });
        assert!(std::fs::read_to_string(&path).unwrap() == expected);
    }
}

#[test]
fn several_files_are_separate_sequences_with_columns_matched_by_name() {
    let columns = strings(&["x"]);
    let options = ReadOptions { columns: &columns, by: Some("id"), ..gaussian() };
    let inputs = [
        Input::from_bytes("a.csv", "id,x\np,1\n"),
        Input::from_bytes("b.csv", "X;id\n2;p\n3;q\n4;p\n"),
    ];
    let (dataset, _) = read_tables(inputs, &options).unwrap();
    assert_eq!(shown(&dataset.sequences), "1 | 2 4 | 3");
    assert_eq!(dataset.place(1, 1).to_string(), "b.csv:4");
}

#[test]
fn jumbled_text_is_refused_or_echoed_with_one_state_per_step() {
    const PIECES: [&str; 20] = [
        "\n", "\n", "\n", "\r", ",", ",", ";", "\t", " ", "\"", "#", "x", "x", "NA", "0", "1",
        "1.5", "2,5", "sep=", "é",
    ];
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("echo.csv");
    let (mut seed, mut accepted) = (1_u64, 0);
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % bound
    };
    let choices = [strings(&[]), strings(&["x"]), strings(&["1"])];
    for _ in 0..2000 {
        let content: String = (0..below(14)).map(|_| PIECES[below(PIECES.len())]).collect();
        let options = ReadOptions { columns: &choices[below(3)], ..ReadOptions::default() };
        let input = Input::from_bytes("t", content.clone()).unwrap();
        Format::detect(&input, &options).unwrap();
        let Ok((dataset, tables)) = read_tables([Ok(input)], &options) else {
            continue;
        };
        let mut output = Output::create(&path).unwrap();
        Table::echo(&tables, &mut output, &strings(&["state"]), |_, row| row.escaped("@")).unwrap();
        output.finish().unwrap();
        let states = std::fs::read_to_string(&path).unwrap().matches('@').count();
        assert_eq!(states, dataset.sequences.steps(), "{content:?}");
        std::fs::remove_file(&path).unwrap();
        accepted += 1;
    }
    assert!(accepted > 100);
}
