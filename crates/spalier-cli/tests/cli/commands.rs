use std::io::Read;

use serde_json::json;

use crate::support::{Workspace, assert_close};

#[test]
fn scores_and_paths_are_those_of_the_four_paths_by_hand() {
    let workspace = Workspace::new();
    workspace.write("two.txt", "Sun Rain\n");
    let (low_first, high_first): (f64, f64) = (0.0288 + 0.0448, 0.0432 + 0.1152);
    let total = low_first + high_first;
    assert_close(
        &workspace.json("score examples/weather.json two.txt")["log_likelihood"],
        total.ln(),
        1e-12,
    );
    for method in ["viterbi", "posterior"] {
        let decoded = workspace.json(&format!(
            "decode examples/weather.json two.txt --probabilities --method {method}"
        ));
        assert_eq!(decoded["states"], json!([1, 1]));
        assert_close(&decoded["log_prob"], 0.1152_f64.ln(), 1e-12);
        assert_close(&decoded["posteriors"][0][0], low_first / total, 1e-12);
    }
    assert_close(&workspace.json("show examples/weather.json")["stationary"][0], 2.0 / 9.0, 1e-12);
}

#[test]
fn the_earthquakes_reach_their_published_optimum() {
    let Some(data) = std::env::var_os("SPALIER_DATA") else {
        return eprintln!("skipped: SPALIER_DATA is not set");
    };
    let workspace = Workspace::new();
    let file = crate::support::repository().join(data).join("series/earthquakes.csv");
    workspace.write("earthquakes.csv", std::fs::read(file).unwrap());
    let fit = workspace.json("fit earthquakes.csv --columns count --emission poisson --states 3");
    assert_close(&fit["log_likelihood"], -328.5275, 5e-5);
    assert_eq!(fit["converged"], true);
}

#[test]
fn a_saved_model_scores_as_its_fit_did_on_any_number_of_threads() {
    let workspace = Workspace::new();
    for (data, options) in [
        ("examples/nile.csv", "--columns volume --emission gaussian --states 2"),
        ("examples/gdp.csv", "--states 2 --components 2 --starts 2 --max-iter 20"),
        ("examples/lambda.fa.gz", "--init examples/gc-content.toml --max-iter 3 --tol 0"),
    ] {
        let fit = workspace.json(&format!("fit {data} {options} -o m.toml --threads 1"));
        assert_eq!(workspace.json(&format!("fit {data} {options} --threads 3")), fit);
        let score = workspace.json(&format!("score m.toml {data}"));
        assert_close(&score["log_likelihood"], fit["log_likelihood"].as_f64().unwrap(), 1e-6);
    }
}

#[test]
fn decoding_gives_interleaved_rows_back_in_their_own_order_and_dialect() {
    let workspace = Workspace::new();
    let model = json!({
        "states": ["=low()", "a;b"], "start": [0.5, 0.5], "transitions": [[1, 0], [0, 1]],
        "emission": {"family": "gaussian", "means": [[0], [100]], "covariances": [[1], [1]]},
    });
    workspace.write("m.json", model.to_string());
    workspace.write("d.csv", "Title\nid;x\np;0,5\n\"q\";99,5\np;NA\nq; 100\n");
    let expected = "id;x;state\np;0,5;'=low()\n\"q\";99,5;\"a;b\"\np;NA;'=low()\nq; 100;\"a;b\"\n";
    assert_eq!(workspace.output("decode m.json d.csv --by id"), expected);
    assert_eq!(
        workspace
            .run_with_input("decode m.json - --by id -o /dev/stdout", &workspace.read("d.csv"))
            .stdout,
        expected
    );
}

#[test]
fn samples_of_every_family_can_be_fitted_decoded_and_scored() {
    let workspace = Workspace::new();
    for emission in [
        json!({"family": "categorical", "symbols": ["NA", "=a", "b,\"c\"", "# d"], "probs": [[0.7, 0.1, 0.1, 0.1], [0.1, 0.3, 0.3, 0.3]]}),
        json!({"family": "categorical", "probs": [[0.9, 0.1], [0.2, 0.8]]}),
        json!({"family": "poisson", "rates": [[1, 2], [9, 20]]}),
        json!({"family": "multinomial", "trials": 9, "probs": [[0.9, 0.1], [0.2, 0.8]]}),
        json!({"family": "gaussian", "means": [[0], [9]], "covariances": [[1], [2]]}),
    ] {
        let model = json!({"start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.1, 0.9]], "emission": emission});
        workspace.write("m.json", model.to_string());
        let drawn = workspace.output("sample m.json --length 40 --sequences 3 --seed 5");
        workspace.output("sample m.json --length 40 --sequences 3 --seed 5 -o s.tsv.gz");
        let piped = workspace.run_with_input("score m.json - --json", &drawn).stdout;
        let score = workspace.json("score m.json s.tsv.gz");
        assert_eq!(piped.trim_end(), score.to_string());
        assert_eq!(
            (&score["lengths"], &score["observations"]),
            (&json!([40, 40, 40]), &json!(120))
        );
        assert_eq!(workspace.json("fit s.tsv.gz --init m.json --max-iter 2")["observations"], 120);
        let decoded = workspace.output("decode m.json s.tsv.gz");
        assert!(decoded.lines().next().unwrap().ends_with("\tstate\tdecoded_state"));
        assert_eq!(decoded.lines().count(), 121);
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let workspace = Workspace::new();
    let mut child =
        workspace.command("sample examples/weather.json --length 300000").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let outcome = Workspace::new().run("sample examples/weather.json --length 3 -o /dev/full");
    assert_eq!(outcome.code, 1);
    assert!(outcome.stderr.starts_with("error: /dev/full: "), "{}", outcome.stderr);
}

#[test]
fn running_out_of_iterations_is_not_called_convergence() {
    let outcome = Workspace::new().run("fit examples/gdp.csv --states 2 --max-iter 2 --json");
    assert!(
        outcome.stdout.contains("\"converged\":false") && outcome.stderr.contains("--max-iter")
    );
}

#[test]
fn wrong_usage_exits_with_2() {
    let workspace = Workspace::new();
    for arguments in [
        "",
        "fit examples/gdp.csv",
        "fit examples/gdp.csv --states 0",
        "fit examples/gdp.csv --states 2 --tol -1",
        "fit examples/gdp.csv --states 2 --freeze nothing",
        "fit examples/gdp.csv --states 2 --emission poisson --covariance tied",
        "fit examples/gdp.csv --states 2 -o examples/../examples/gdp.csv",
        "fit examples/weather.txt --states 3 --init examples/weather.json",
        "sample examples/weather.json --length 99999999999",
    ] {
        assert_eq!(workspace.run(arguments).code, 2, "{arguments}");
    }
    assert_eq!(spalier_cli::run(["spalier", "--version"]), 0);
}
