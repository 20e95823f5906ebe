//! Models that emit on transitions.

use serde_json::json;

use crate::support::{Workspace, assert_close};

const FIT: &str = "--labels state --emission categorical --emit-on transitions --pseudocounts 0";

#[test]
fn a_sample_is_counted_back_with_its_start() {
    let workspace = Workspace::new();
    // No row enters the state "start", so only from_state can tell of it.
    workspace.output("fit examples/weather.txt --init examples/weather.json --max-iter 0 -o w.hmm");
    workspace.output("sample w.hmm --length 5 --sequences 4000 -o paths.csv");
    assert!(workspace.read("paths.csv").starts_with("sequence,symbol,from_state,state\n1,"));
    let model = &workspace.json(&format!("fit paths.csv {FIT}"))["model"];
    assert_eq!(model["states"], json!(["High", "Low", "start"]));
    assert_eq!(model["start"], json!([0.0, 0.0, 1.0]));
    assert_close(&model["transitions"][2][0], 0.6, 0.03);
    assert_close(&model["emission"]["probs"]["High->Low"][0], 0.6, 0.04);
}

#[test]
fn decoding_gives_the_state_that_each_row_leaves() {
    let workspace = Workspace::new();
    workspace.write("pixels.csv", "id,pixel\na,1\nb,0\na,1\nb,1\n");
    assert_eq!(
        workspace.output("decode examples/strip.hmm pixels.csv --by id"),
        "id,pixel,from_state,state\na,1,W,B\nb,0,W,W\na,1,B,B\nb,1,W,W\n"
    );
    let summary = workspace.json("decode examples/strip.json examples/strip.txt");
    assert_eq!(summary["initial_states"], json!([0]));
    assert_close(&summary["log_prob"], 0.00052488_f64.ln(), 1e-12);
}

#[test]
fn mistakes_are_placed_in_their_file() {
    let workspace = Workspace::new();
    workspace.write("bad.hmm", workspace.read("examples/strip.hmm").replace("+B-E+", "+B-F+"));
    assert!(workspace.run("show bad.hmm").stderr.starts_with("error: bad.hmm:15: "));
    for (rows, phrase) in [("0,X,W", "\"X\""), ("0,B,B", "from_state"), ("0,W,E", "no transition")]
    {
        workspace.write("rows.csv", format!("pixel,from_state,state\n0,W,W\n{rows}\n"));
        let stderr = workspace.run("fit rows.csv --labels state --init examples/strip.hmm").stderr;
        assert!(stderr.starts_with("error: rows.csv:3: ") && stderr.contains(phrase), "{stderr}");
    }
}
