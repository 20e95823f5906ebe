//! `spalier forecast` and `spalier residuals`.

use crate::support::{Workspace, assert_close};

fn with_model(emission: &str) -> Workspace {
    let workspace = Workspace::new();
    let chain = r#""format": "spalier-model/1", "start": [1], "transitions": [[1]]"#;
    workspace.write("model.json", format!(r#"{{{chain}, "emission": {{{emission}}}}}"#));
    workspace.write("data.csv", "id;y\n=b;3\na;NA\n=b;7\n");
    workspace
}

#[test]
fn residuals_follow_the_rows_that_they_belong_to() {
    let workspace = with_model(r#""family": "gaussian", "means": [[3]], "covariances": [[4]]"#);
    let command = "residuals model.json data.csv --by id";
    let table = workspace.output(command);
    assert!(table.starts_with("id;y;y_residual\n=b;3;0"), "{table}");
    assert!(table.contains("\na;NA;NA\n"), "{table}");
    let residuals = &workspace.json(command)["residuals"];
    assert!(residuals[1][0].is_null());
    assert_close(&residuals[2][0], 2.0, 1e-12);
}

#[test]
fn a_forecast_of_counts_has_whole_quantiles() {
    let workspace = with_model(r#""family": "poisson", "rates": [[4]]"#);
    let summary = workspace.json("forecast model.json data.csv --by id --steps 1 -o next.csv");
    assert_close(&summary["upper"][1][0][0], 8.0, 0.0);
    let expected = "sequence,step,y_mean,y_std,y_median,y_lower,y_upper,p_0\n\
                    '=b,1,4.0,2.0,4,1,8,1.0\na,1,4.0,2.0,4,1,8,1.0\n";
    assert_eq!(workspace.read("next.csv"), expected);
}

#[test]
fn bad_options_are_wrong_usage() {
    let workspace = Workspace::new();
    for (options, phrase) in [
        ("forecast --steps 0", "steps must be from 1"),
        ("forecast --steps 1000000000", "steps must be from 1"),
        ("forecast --level 95", "0.95 for 95%"),
        ("residuals --kind pearson", "choose forecast or ordinary"),
    ] {
        let outcome =
            workspace.run(&format!("{options} examples/weather.json examples/weather.txt"));
        assert_eq!(outcome.code, 2, "{options}");
        assert!(outcome.stderr.contains(phrase), "{}", outcome.stderr);
    }
}
