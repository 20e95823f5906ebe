//! The options of `fit` that say how to train.

use serde_json::json;

use crate::support::{Workspace, assert_close};

#[test]
fn labels_are_counted_however_the_file_was_saved() {
    let workspace = Workspace::new();
    let clean = "id,x,s\na,1.5,up\nb,9.0,down\na,2.5,up\nb,7.0,down\na,8.0,down\n";
    let reordered =
        "Trial 1\n\nS;ID;X\r\nup;a;1,5\r\nup;a;2,5\r\ndown;a;8,0\r\ndown;b;9,0\r\ndown;b;7,0\r\n";
    for content in [clean, reordered] {
        workspace.write("a.csv", content);
        let model = &workspace.json("fit a.csv --by id --labels s --pseudocounts 0")["model"];
        assert_eq!(model["states"], json!(["down", "up"]));
        assert_close(&model["emission"]["means"][0][0], 8.0, 1e-12);
        assert_close(&model["emission"]["means"][1][0], 2.0, 1e-12);
    }
}

#[test]
fn an_empty_cell_and_na_are_unlabelled_steps() {
    let workspace = Workspace::new();
    workspace.write("na.csv", workspace.read("examples/diary.csv").replace(",\n", ",NA\n"));
    let fit = workspace.json("fit na.csv --labels pressure");
    assert_eq!(fit["model"]["states"], json!(["High", "Low"]));
    assert_eq!(fit, workspace.json("fit examples/diary.csv --labels pressure"));
}

#[test]
fn bad_labels_and_ranges_say_where_and_why() {
    let workspace = Workspace::new();
    workspace.write("one-way.json", r#"{"states": ["Low", "High"], "start": [0.5, 0.5],
        "transitions": [[0.5, 0.5], [0, 1]],
        "emission": {"family": "categorical", "symbols": ["Rain", "Sun"], "probs": [[0.5, 0.5], [0.5, 0.5]]}}"#);
    workspace.write("typo.csv", "sky,p\nSun,High\nRain,high\n");
    for (arguments, code, phrase) in [
        ("typo.csv --labels p --init one-way.json", 1, "typo.csv:3: unknown label \"high\""),
        ("typo.csv --labels p --emission categorical", 1, "typo.csv:3: the labels \"High\" and"),
        (
            "examples/diary.csv --labels pressure --init one-way.json",
            1,
            "diary.csv:4: label \"Low\"",
        ),
        ("examples/diary.csv --labels pressure --states 1", 2, "different labels is 2"),
        ("examples/diary.csv --labels sky --columns sky", 1, "both the observations and"),
        ("examples/gdp.csv --states 3-1", 2, "a range such as 1-5"),
        ("examples/diary.csv --states 1-2 --init one-way.json", 2, "fixes the number"),
        ("examples/gdp.csv --states 2 --method guess", 2, "baum-welch, viterbi, anneal or genetic"),
    ] {
        let outcome = workspace.run(&format!("fit {arguments}"));
        assert!(outcome.code == code && outcome.stderr.contains(phrase), "{}", outcome.stderr);
    }
}

#[test]
fn methods_and_ranges_reach_the_fit() {
    let workspace = Workspace::new();
    let fit = |options: &str| workspace.json(&format!("fit examples/gdp.csv --states {options}"));
    let (fast, plain) = (fit("2 --starts 1"), fit("2 --starts 1 --no-accelerate"));
    assert!(fast["passes"].as_u64() < plain["passes"].as_u64());
    let (usual, chosen) = (fit("2"), fit("1-3"));
    assert!(
        fit("2 --method viterbi")["log_likelihood"].as_f64() < usual["log_likelihood"].as_f64()
    );
    assert_eq!((&chosen["candidates"][1], &chosen["bic"]), (&usual, &usual["bic"]));
}

#[test]
fn a_weight_counts_as_copies_of_its_sequence() {
    let workspace = Workspace::new();
    workspace.write("w.csv", "id;W;x;s\na;2,0;u;p\nb;1;v;q\na;2,0;v;p\nb;1;v;p\nc;0;u;q\n");
    workspace.write("copies.csv", "id,x,s\na,u,p\na,v,p\nb,v,q\nb,v,p\nc,u,p\nc,v,p\n");
    for smoothing in ["", "--smoothing good-turing"] {
        let fit = |file| workspace.json(&format!("fit {file} --by id --labels s {smoothing}"));
        assert_eq!(fit("w.csv --weights w")["model"], fit("copies.csv")["model"]);
    }
    let uneven = workspace.run("fit w.csv --columns x --labels s --weights w").stderr;
    assert!(uneven.contains("w.csv:3") && uneven.contains("--by"), "{uneven}");
}

#[test]
fn a_search_from_a_model_takes_constraints_and_a_seed() {
    let workspace = Workspace::new();
    let command = "fit examples/weather.txt --init examples/weather.json --method genetic \
                   --no-polish --max-iter 3 --freeze transitions[Low][High] --tie-emissions Low,High";
    let fit = workspace.json(command);
    let probs = &fit["model"]["emission"]["probs"];
    assert_eq!(
        (&fit["parameters"], &fit["iterations"], &probs[0]),
        (&json!(3), &json!(3), &probs[1])
    );
    assert_ne!(fit["history"], workspace.json(&format!("{command} --seed 1"))["history"]);
}

#[test]
fn held_out_likelihood_chooses_among_stationary_fits() {
    let command = "fit examples/gdp.csv --states 1-2 --stationary --criterion held_out";
    let fit = Workspace::new().json(command);
    assert_eq!((&fit["stationary"], &fit["parameters"]), (&json!(true), &json!(6)));
    assert_eq!(fit["held_out"], fit["candidates"][1]["held_out"]);
    assert!(fit["held_out"].as_f64() > fit["candidates"][0]["held_out"].as_f64());
}

#[test]
fn a_summary_counts_labels_and_weights() {
    let workspace = Workspace::new();
    workspace.write("a.csv", "n,s,w\n1,a,2\n3,a,2\n9,b,2\n2,a,2\n7,b,2\n");
    let command = "fit a.csv --labels s --weights w --emission poisson --pseudocounts 0 --summary";
    let summary = &workspace.json(&format!("{command} --level 0.9"))["summary"];
    let rate = summary["estimates"].as_array().unwrap().last().unwrap();
    assert_eq!((&rate["name"], &summary["level"]), (&json!("rates[b][n]"), &json!(0.9)));
    assert_close(&rate["std_error"], (8.0_f64 / 4.0).sqrt(), 1e-6);
    assert_eq!(workspace.run(&format!("{command} --level 95")).code, 2);
}

#[test]
fn an_order_is_fitted_saved_and_shown() {
    let workspace = Workspace::new();
    workspace.write("a.fa", ">one\nACGTACGTNACGT\n>two\nGTACGTAC\n");
    let fit = workspace.json("fit a.fa --states 1 --order 1 -o a.toml");
    assert_eq!(fit["model"]["emission"]["order"], json!(1));
    // Five of the twenty bases are C, and they follow the five As.
    assert_close(&fit["model"]["emission"]["context_probs"][0][0][1], 6.0 / 9.0, 1e-12);
    let score = workspace.json("score a.toml a.fa");
    assert_close(&score["log_likelihood"], fit["log_likelihood"].as_f64().unwrap(), 1e-10);
    let shown = workspace.output("show a.toml");
    assert!(shown.contains("of order 1") && shown.contains("0 after T"), "{shown}");
    assert!(workspace.run("fit a.fa --states 2 --order 11").stderr.contains("too high"));
}
