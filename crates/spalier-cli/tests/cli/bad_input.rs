//! Each fault gets its file, line, cause and remedy, and leaves an existing output alone.

use serde_json::json;

use crate::support::{Workspace, assert_close};

const POISSON: &str =
    r#"{"start": [1], "transitions": [[1]], "emission": {"family": "poisson", "rates": [[2]]}}"#;

/// Runs `decode` and `fit --init` on `data` with `model`.
fn assert_refused(workspace: &Workspace, model: &str, data: &str, expected: &[&str]) {
    for command in [format!("decode {model} {data}"), format!("fit {data} --init {model}")] {
        assert_command_refused(workspace, &command, expected);
    }
}

fn assert_command_refused(workspace: &Workspace, command: &str, expected: &[&str]) {
    workspace.write("out", "precious");
    let outcome = workspace.run(&format!("{command} -o out"));
    assert_eq!((outcome.code, &*outcome.stdout), (1, ""), "{command}: {}", outcome.stderr);
    for part in expected.iter().chain(&["\nhelp: "]) {
        assert!(outcome.stderr.contains(part), "{command}: {part:?} is not in {}", outcome.stderr);
    }
    assert_eq!(workspace.read("out"), "precious");
}

#[test]
fn faulty_parameters() {
    let workspace = Workspace::new();
    let weather = workspace.read("examples/weather.json");
    for (sound, faulty, expected) in [
        ("[0.4, 0.6]]", "[0.4, 0.3]]", &["m.json:9: ", "\"High\"", "0.7"][..]),
        ("\"High\": 0.8", "\"High\": 0.5", &["m.json:5: ", "\"High\"", "0.7"]),
        ("[[0.6, 0.4]", "[[1.1, -0.1]", &["m.json:9: ", "\"Low\""]),
        ("\"start\": [0.4, 0.6]", "\"start\": [NaN, 0.6]", &["m.json:4: "]),
        ("\"start\": [0.4, 0.6]", "\"start\": [0.4, 0.3, 0.3]", &["m.json:", "3", "2"]),
    ] {
        workspace.write("m.json", weather.replace(sound, faulty));
        assert_refused(&workspace, "m.json", "examples/weather.txt", expected);
    }
    let with_emission =
        |emission| format!("start = [1]\ntransitions = [[1]]\n[emission]\n{emission}\n");
    for (emission, expected) in [
        ("family = 'poisson'\nrates = [[nan]]", &["m.toml:5: ", "rates"][..]),
        ("family = 'poisson'\nrates = [[-2]]", &["m.toml:5: ", "rates", "-2"]),
        (
            "family = 'gaussian'\nmeans = [[0, 0]]\ncovariances = [[[1, 2], [2, 1]]]",
            &["m.toml:6: ", "positive definite"],
        ),
    ] {
        workspace.write("m.toml", with_emission(emission));
        assert_refused(&workspace, "m.toml", "examples/gdp.csv", expected);
    }
}

#[test]
fn more_columns_than_the_model_has() {
    let workspace = Workspace::new();
    workspace.write("m.json", POISSON);
    assert_refused(
        &workspace,
        "m.json",
        "examples/nile.csv --columns year,volume",
        &["nile.csv: the model takes 1 column(s), not 2"],
    );
}

#[test]
fn model_and_data_swapped() {
    let expected = ["gdp.csv: expected a model", "the model first"];
    assert_refused(&Workspace::new(), "examples/gdp.csv", "examples/weather.json", &expected);
}

#[test]
fn unknown_symbols() {
    let workspace = Workspace::new();
    workspace.write("d.txt", "Sun Rain\n\nSun Snow\n");
    workspace.write("d.csv", "day,sky\n1,Sun\n2,Snow\n");
    workspace.write("d.fa", ">a\nACGT\nACZT\n");
    assert_refused(
        &workspace,
        "examples/weather.json",
        "d.txt",
        &["d.txt:3: unknown symbol \"Snow\""],
    );
    assert_refused(
        &workspace,
        "examples/weather.json",
        "d.csv",
        &["d.csv:3: unknown symbol \"Snow\""],
    );
    assert_refused(
        &workspace,
        "examples/gc-content.toml",
        "d.fa",
        &["d.fa:3: unknown symbol \"Z\""],
    );
}

#[test]
fn values_outside_the_family() {
    let workspace = Workspace::new();
    workspace.write("m.json", POISSON);
    for (value, cause) in [("-1", "negative"), ("2.5", "fractional"), ("inf", "infinite")] {
        workspace.write("d.csv", format!("id,n\na,1\nb,2\n\na,{value}\nb,3\n"));
        let expected = ["d.csv:5: column \"n\"", cause];
        assert_refused(&workspace, "m.json", "d.csv --by id", &expected);
        assert_command_refused(
            &workspace,
            "fit d.csv --by id --states 2 --emission poisson",
            &expected,
        );
    }
    workspace.write("d.csv", "x\n0.5\n1.5\n-Infinity\n2.5\n");
    assert_command_refused(&workspace, "fit d.csv --states 2", &["d.csv:4: column \"x\"", "inf"]);
}

#[test]
fn no_data() {
    let workspace = Workspace::new();
    for (name, content) in
        [("d.csv", ""), ("d.csv", "day,sky\n"), ("d.txt", "\n \n"), ("d.fa", ">a\n")]
    {
        workspace.write(name, content);
        let expected = format!("{name}: there is no data");
        assert_refused(&workspace, "examples/gc-content.toml", name, &[&expected]);
        assert_command_refused(&workspace, &format!("fit {name} --states 2"), &[&expected]);
    }
}

#[test]
fn a_truncated_gzip_file() {
    let workspace = Workspace::new();
    let whole = std::fs::read(workspace.path("examples/lambda.fa.gz")).unwrap();
    for length in [whole.len() / 2, whole.len() - 1] {
        workspace.write("cut.fa.gz", &whole[..length]);
        assert_refused(
            &workspace,
            "examples/gc-content.toml",
            "cut.fa.gz",
            &["cut.fa.gz: ", "truncated"],
        );
    }
}

#[test]
fn an_impossible_sequence_spoils_only_itself() {
    let workspace = Workspace::new();
    let emission =
        json!({"family": "categorical", "symbols": ["a", "b", "never"], "probs": [[0.5, 0.5, 0]]});
    workspace.write(
        "m.json",
        json!({"start": [1], "transitions": [[1]], "emission": emission}).to_string(),
    );
    workspace.write("d.csv", "id,s\nfine,a\nodd,b\nfine,b\nodd,never\nodd,a\n");
    let score = workspace.json("score m.json d.csv --by id");
    assert_close(&score["log_likelihoods"][0], 0.25_f64.ln(), 1e-12);
    assert!(score["log_likelihoods"][1].is_null() && score["log_likelihood"].is_null());
    assert_eq!(score["impossible"], json!(["odd"]));
    assert!(workspace.output("score m.json d.csv --by id").contains("-inf"));
    assert_refused(
        &workspace,
        "m.json",
        "d.csv --by id",
        &["d.csv:5: sequence \"odd\" is impossible", "step 2"],
    );
}

#[test]
fn choices_that_the_data_leaves_open() {
    let workspace = Workspace::new();
    assert_command_refused(
        &workspace,
        "fit examples/nile.csv --states 2",
        &["\"year\", \"volume\"", "--columns"],
    );
    assert_command_refused(
        &workspace,
        "fit examples/nile.csv --states 2 --columns volume",
        &["whole numbers", "--emission"],
    );
    workspace.write("d.txt", "H\nT\nH\n");
    assert_command_refused(&workspace, "fit d.txt --states 2", &["single step", "--format table"]);
}

#[test]
fn a_first_row_that_could_be_either() {
    let workspace = Workspace::new();
    workspace.write("tosses.csv", "H\nT\nT\nT\n");
    workspace.write("counts.csv", "0,1,2\n4,1,0\n2,2,7\n");
    for (data, rows) in [("tosses.csv", 4), ("counts.csv --columns 1,2 --emission poisson", 3)] {
        let command = format!("fit {data} --states 1 --json");
        assert_command_refused(&workspace, &command, &[".csv:1: ", "--header"]);
        for (answer, observations) in [("no", rows), ("yes", rows - 1)] {
            let printed = workspace.run(&format!("{command} --header {answer}")).stdout;
            let summary: serde_json::Value = serde_json::from_str(&printed).unwrap();
            assert_eq!(summary["observations"], observations);
        }
    }
}
