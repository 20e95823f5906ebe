//! Chains, lists of paths, `explain` and `evaluate`, on examples that can be checked by hand.

use serde_json::json;

use crate::support::{Workspace, assert_close};

#[test]
fn the_four_paths_through_sun_and_rain() {
    let workspace = Workspace::new();
    workspace.write("days.txt", "Sun Rain\n");
    let ranked = workspace.json("decode examples/weather.json days.txt --best 9");
    let expected = [([1, 1], 0.1152), ([0, 1], 0.0448), ([1, 0], 0.0432), ([0, 0], 0.0288)];
    assert_eq!(ranked["paths"].as_array().unwrap().len(), 4);
    for (rank, (states, joint)) in expected.into_iter().enumerate() {
        assert_eq!(ranked["paths"][rank]["states"], json!(states));
        assert_close(&ranked["paths"][rank]["log_prob"], f64::ln(joint), 1e-14);
        assert_close(&ranked["paths"][rank]["posterior"], joint / 0.232, 1e-14);
    }
}

#[test]
fn a_row_that_sums_to_seven_tenths_is_refused() {
    let workspace = Workspace::new();
    workspace.write("m.json", workspace.read("examples/weather.json").replace("0.6]]", "0.3]]"));
    let outcome = workspace.run("explain m.json Sun Rain");
    assert_eq!(outcome.code, 1);
    assert!(outcome.stderr.contains(r#"state "High": sums to 0.7"#), "{}", outcome.stderr);
}

#[test]
fn the_trellis_of_the_strip() {
    let expected = "\
        start 0.000* - - - - -
        1 0 0.398* 1.301 - W W -
        2 1 1.398* 0.745 2.602 W W B
        3 0 1.796* 2.046 1.092 W B B
        4 1 2.796 2.143* 1.790 W W E
        5 1 3.796 2.489* 2.489 W B E
        6 1 4.796 2.836* 3.188 W B E
        7 0 5.194 4.137 3.183* W B B
        8 0 5.592 5.438 3.280* W B E";
    let workspace = Workspace::new();
    let text = workspace.output("explain examples/strip.json 01011100 --log10");
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words(&text).contains(&words(expected)), "{text}");
    assert_eq!(text, workspace.output("explain examples/strip.json examples/strip.txt --log10"));
    let fields = workspace.json("explain examples/strip.json 0,1,0,1,1,1,0,0");
    assert_close(&fields["probabilities"][8][2], 0.00052488, 1e-15);
    assert_close(&fields["log_likelihood"], 0.001921062890625_f64.ln(), 1e-13);
    assert_eq!(fields["path"], json!([0, 0, 0, 0, 1, 1, 1, 2, 2]));
}

#[test]
fn a_long_trellis_does_not_underflow() {
    let days = "Sun ".repeat(2000);
    let text = Workspace::new().output(&format!("explain examples/weather.json {days}"));
    // 0.36 · 0.48^1999
    assert!(text.contains("2.27791e-638*"));
}

#[test]
fn labels_are_names_or_else_matched_up() {
    let workspace = Workspace::new();
    let evaluate = "evaluate examples/sky.json days.csv --columns sky --labels truth";
    let write = |[a, b, c]: [&str; 3]| {
        workspace
            .write("days.csv", format!("sky,truth\nSun,{a}\nRain,{b}\nRain,\nRain,{b}\nSun,{c}\n"));
    };
    write(["rain", "sun", "sun"]);
    assert_eq!(workspace.json(evaluate)["accuracy"], 0.25);
    write(["dry", "wet", "wet"]);
    let matched = workspace.json(evaluate);
    assert_eq!(matched["accuracy"], 0.75);
    assert_eq!(matched["matching"], json!({"Rain": "wet", "Sun": "dry"}));
    assert_eq!(matched["confusion"], json!([[0, 1], [2, 1]]));
    assert_eq!(matched["differences"][0]["start"], 4);
    write(["Sun", "Rain", "Snu"]);
    let message = workspace.run(evaluate).stderr;
    assert!(message.contains("days.csv:6") && message.contains("\"Snu\""), "{message}");
}

#[test]
fn a_chain_is_estimated_back_from_its_sample() {
    let workspace = Workspace::new();
    workspace.output("sample examples/sky.json --length 20 --sequences 2000 -o days.csv");
    let model = &workspace.json("chain fit days.csv -o fitted.json")["model"];
    assert_close(&model["start"][0], 0.4, 0.03);
    assert_close(&model["transitions"][1][0], 0.2, 0.01);
    assert!(workspace.run("chain fit examples/gdp.csv").stderr.contains("is a measurement"));
    let classes = workspace.json("chain classes fitted.json --after 1");
    assert_close(&classes["closed_classes"][0]["stationary"][0], 2.0 / 9.0, 0.01);
    assert_close(&classes["after"][0], 0.24, 0.02);
}
