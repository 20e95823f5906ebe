//! Reading and writing model files.

use spalier::ndarray::{Array2, array};
use spalier::{Categorical, Chain, Covariance, Gaussian, GaussianMixture, Hmm, Poisson};

use crate::random::Random;
use crate::support::{Outcome, assert_refused, emission, names};

const WEATHER: &str = r#"{
  "format": "spalier-model/1",
  "states": ["Low", "High"],
  "start": [0.4, 0.6],
  "transitions": [
    [0.3, 0.7],
    [0.2, 0.8]
  ],
  "emission": {
    "family": "categorical",
    "symbols": ["Rain", "Sun"],
    "probs": [
      [0.6, 0.4],
      [0.1, 0.9]
    ]
  }
}
"#;

fn with_emission(emission: &str) -> spalier::Result<Hmm> {
    let chain = r#""start": [1, 0], "transitions": [[0.5, 0.5], [0, 1]]"#;
    Hmm::from_json(&format!(r#"{{{chain}, "emission": {{{emission}}}}}"#))
}

#[test]
fn saving_and_loading_keeps_every_bit() -> Outcome {
    let awkward =
        ["a b", "\"", "\\", "é\n", "\u{7f}\t", "", "a.b", "1", "#", "[x]", "'", "=", "😀"];
    for seed in 0..200 {
        let mut random = Random::new(seed);
        let states = 1 + random.below(awkward.len());
        let model = random.model(states).with_state_names(names(&awkward[..states]))?;
        let columns = names(&awkward[..model.emission().width()]);
        let model = if random.chance(0.5) { model.with_columns(columns)? } else { model };
        for copy in [Hmm::from_json(&model.to_json()?)?, Hmm::from_toml(&model.to_toml()?)?] {
            assert_eq!(copy.chain(), model.chain());
            assert_eq!(
                (copy.state_names(), copy.columns()),
                (model.state_names(), model.columns())
            );
            let parameters = |model| crate::reference::Reference::new(model).parameters();
            assert_eq!(parameters(&copy), parameters(&model));
            assert_eq!(copy.to_json()?, model.to_json()?);
        }
    }
    Ok(())
}

#[test]
fn the_ends_of_the_range_survive() -> Outcome {
    let means = array![[5e-324, -0.0, f64::MAX, f64::MIN_POSITIVE, 0.1 + 0.2, 1e16, -1e22]];
    let gaussian = Gaussian::new(means.clone(), Array2::ones((1, 7)))?;
    let model = Hmm::new(Chain::new(vec![1.0], array![[1.0]])?, gaussian)?;
    for copy in [Hmm::from_json(&model.to_json()?)?, Hmm::from_toml(&model.to_toml()?)?] {
        assert_eq!(
            emission::<Gaussian>(&copy).means().mapv(f64::to_bits),
            means.mapv(f64::to_bits)
        );
    }
    Ok(())
}

#[test]
fn a_matrix_is_written_one_row_to_a_line() -> Outcome {
    assert_eq!(Hmm::from_json(WEATHER)?.to_json()?, WEATHER);
    Ok(())
}

#[test]
fn tables_by_name_mean_the_same_as_lists() -> Outcome {
    let by_name = "\u{feff}states = ['Low', 'High']\r\nstart = {High = 0.6, Low = 0.4}\r
        [transitions]\nHigh = [0.2, 0.8]\nLow = {High = 0.7, Low = 0.3}
        [emission]\nfamily = 'Categorical'\nsymbols = ['Rain', 'Sun']
        probs.High = {Sun = 0.9, Rain = 0.1}\nprobs.Low = [0.6, 0.4]";
    assert_eq!(Hmm::from_toml(by_name)?.to_json()?, WEATHER);
    Ok(())
}

#[test]
fn names_may_be_numbers_or_left_out() -> Outcome {
    let dice = WEATHER.replace(r#""Low", "High""#, "1, 2.0").replace(r#""Rain", "Sun""#, "6, -1");
    let dice = Hmm::from_json(&dice)?;
    assert_eq!(dice.state_names(), ["1", "2"]);
    assert_eq!(emission::<Categorical>(&dice).symbols(), ["6", "-1"]);
    let unnamed = with_emission(r#""family": "categorical", "probs": [[1, 0], {"1": 1}]"#)?;
    assert_eq!(unnamed.state_names(), ["0", "1"]);
    assert_eq!(emission::<Categorical>(&unnamed).probs(), array![[1.0, 0.0], [0.0, 1.0]]);
    Ok(())
}

#[test]
fn the_covariance_follows_from_the_shape() -> Outcome {
    use Covariance::*;
    let (two, one) = (r#""means": [[0, 1], [2, 3]]"#, r#""means": [0, 1]"#);
    for (means, rest, kind, values) in [
        (two, "[[[2, 1], [1, 2]], [[3, 0], [0, 4]]]", Full, &[2, 1, 1, 2, 3, 0, 0, 4][..]),
        (two, "[[2, 1], [1, 2]]", Diagonal, &[2, 1, 1, 2]),
        (two, "[2, 3]", Spherical, &[2, 2, 3, 3]),
        (two, r#"[[2, 1], [1, 2]], "covariance": "tied""#, Tied, &[2, 1, 1, 2, 2, 1, 1, 2]),
        (one, "[2, 3]", Diagonal, &[2, 3]),
        (one, r#"[2, 3], "covariance": "Full""#, Full, &[2, 3]),
    ] {
        let model =
            with_emission(&format!(r#""family": "gaussian", {means}, "covariances": {rest}"#))?;
        let gaussian = emission::<Gaussian>(&model);
        assert_eq!(gaussian.covariance(), kind);
        assert!(gaussian.covariances().iter().copied().eq(values.iter().map(|&x| f64::from(x))));
    }
    let mixture = r#""family": "gaussian-mixture", "weights": [[1, 0], [0.5, 0.5]],
        "means": [[0, 1], [2, 3]], "covariances": [[1, 2], [3, 4]]"#;
    assert_eq!(emission::<GaussianMixture>(&with_emission(mixture)?).means().dim(), (2, 2, 1));
    Ok(())
}

#[test]
fn the_file_of_a_sparse_chain_grows_with_its_arcs() -> Outcome {
    const STATES: usize = 20_000;
    let start = (0..STATES).map(|state| f64::from(state == 0)).collect();
    let ring = Chain::from_arcs(start, (0..STATES).map(|i| (i, (i + 1) % STATES, 1.0)), None)?;
    let model = Hmm::new(ring, Poisson::new(Array2::ones((STATES, 1)))?)?;
    let text = model.to_json()?;
    assert!(text.len() < 60 * STATES);
    assert_eq!(Hmm::from_json(&text)?.chain(), model.chain());
    Ok(())
}

#[test]
fn mistakes_are_placed_and_explained() -> Outcome {
    for (right, wrong, message) in [
        (
            "\"transitions\"",
            "\"transition\"",
            r#"line 5: unknown key "transition"; did you mean "transitions"?"#,
        ),
        (
            "\"probs\"",
            "\"Probabilities\"",
            r#"line 12: unknown key "Probabilities"; did you mean "probs"?"#,
        ),
        (
            "categorical",
            "gausian",
            r#"line 10: unknown family "gausian"; did you mean "gaussian"?"#,
        ),
        ("model/1\"", "model/2\", \"new\": 1", r#"line 2: the format "spalier-model/2" is newer"#),
        ("[0.2, 0.8]", "[0.2, 0.5]", r#"line 7: transitions of state "High": sums to 0.7, not 1"#),
        ("[0.2, 0.8]", "[1]", r#"line 7: transitions of state "High": expected a list of 2"#),
        (
            "[0.2, 0.8]",
            r#"{"high": 1}"#,
            r#"line 7: transitions of state "High": unknown state "high"; did you mean "High"?"#,
        ),
        ("[0.2, 0.8]", r#"{"Low": 1, "Low": 0}"#, r#"line 7: not valid JSON: duplicate key "Low""#),
        ("[0.1, 0.9]", "[-0.1, 1.1]", r#"line 14: probs of state "High": -0.1"#),
        (
            "[0.1, 0.9]",
            r#"[0.1, "0.9"]"#,
            r#"line 14: probs of state "High": expected a number, found the text "0.9""#,
        ),
        ("\"High\"]", "\"Low\"]", r#"line 3: states: "Low" is listed twice"#),
        ("\"start\": [0.4, 0.6],", "", r#"the model has no "start""#),
        ("[0.4, 0.6],", "[0.4, 0.6]", "line 5: not valid JSON"),
        (
            "[0.4, 0.6],",
            r#"[0.4, 0.6], "end": [0, 0.5],"#,
            r#"line 7: transitions and end of state "High": sums to 1.5"#,
        ),
    ] {
        assert_refused(Hmm::from_json(&WEATHER.replace(right, wrong)), &[message]);
    }
    let toml = Hmm::from_json(WEATHER)?.to_toml()?;
    for (right, wrong, message) in [
        ("[0.2, 0.8]", "[0.2, 0.5]", r#"line 6: transitions of state "High": sums to 0.7"#),
        ("[0.1, 0.9]", "[nan, 0.9]", r#"line 14: probs of state "High": NaN"#),
        ("symbols", "symbol", r#"line 11: unknown key "symbol""#),
        ("start =", "start = 1\nstart =", "line 4: not valid TOML: duplicate key"),
    ] {
        assert_refused(Hmm::from_toml(&toml.replace(right, wrong)), &[message]);
    }
    assert_refused(
        with_emission(r#""family": "poisson", "rates": [[1, 2], [3]]"#),
        &["rates", "list of 2"],
    );
    assert_refused(
        with_emission(r#""family": "poisson", "rates": {"1": 2}"#),
        &[r#"state "0" is missing"#],
    );
    assert_refused(Hmm::from_json(" \n"), &["empty"]);
    assert_refused(Hmm::from_json(&"[".repeat(100_000)), &["not valid JSON"]);
    Ok(())
}

#[test]
fn no_damage_to_a_file_causes_a_panic() -> Outcome {
    let mut refused = 0;
    for seed in 0..3000 {
        let mut random = Random::new(seed);
        let states = 1 + random.below(2);
        let mut file: serde_json::Value = serde_json::from_str(&random.model(states).to_json()?)?;
        let mut part = &mut file;
        while random.chance(0.85) && (part.is_object() || part.is_array()) {
            let mut children: Vec<_> = match part {
                serde_json::Value::Object(table) => table.values_mut().collect(),
                list => list.as_array_mut().into_iter().flatten().collect(),
            };
            part = children
                .swap_remove(random.below(children.len()).max(random.below(children.len())));
        }
        let damage =
            ["[]", "[[]]", "[[[]]]", "{}", "null", "-1", "2", "[1]", "[[1]]", "\"tied\"", "true"];
        *part = serde_json::from_str(random.pick(&damage))?;
        refused += usize::from(Hmm::from_json(&file.to_string()).is_err());
    }
    assert!(refused > 2000, "only {refused} were refused");
    Ok(())
}

#[test]
fn the_examples_in_the_manual_load() -> Outcome {
    let manual = include_str!("../../../../docs/model-file.md");
    let example =
        |fence: &str| manual.split(fence).nth(1).and_then(|rest| rest.split("```").next());
    assert_eq!(Hmm::from_json(example("```json").ok_or("no JSON")?)?.chain().transition(0, 1), 0.7);
    let market = Hmm::from_toml(example("```toml").ok_or("no TOML")?)?;
    assert_eq!(market.chain().end(), Some(&[0.0, 0.05][..]));
    Ok(())
}
