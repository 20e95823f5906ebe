//! The scanner that crosses a black strip, and the `.hmm` format that it comes in.

use spalier::{Categorical, EmitOn, Hmm, Sequences, Training};

use crate::support::{Outcome, assert_all_close, assert_close, assert_refused, emission};

const JSON: &str = include_str!("../../../../examples/strip.json");
const HMM: &str = include_str!("../../../../examples/strip.hmm");
const PIXELS: [u8; 8] = [0, 1, 0, 1, 1, 1, 0, 0];

#[test]
fn the_best_path_and_the_likelihood_are_the_exact_ones() -> Outcome {
    let data = Sequences::symbols(&PIXELS[..])?;
    for (model, best, total) in [
        (Hmm::from_json(JSON)?, 0.00052488, 0.001921062890625),
        (Hmm::from_hmm(HMM)?, 0.000396718580736, 0.0014143766523058),
    ] {
        let path = model.viterbi(&data)?;
        assert_eq!(model.state_names(), ["W", "B", "E"]);
        assert_eq!(
            (path.initial_states, path.states),
            (Some(vec![0]), vec![0, 0, 0, 1, 1, 1, 2, 2])
        );
        assert_close(path.log_prob.exp() / best, 1.0, 1e-12, "best path");
        assert_close(model.log_likelihood(&data)?.exp() / total, 1.0, 1e-12, "all paths");
    }
    Ok(())
}

#[test]
fn one_baum_welch_step_gives_the_exact_table() -> Outcome {
    let training = Training::from_model(&Hmm::from_json(JSON)?).max_iter(1).accelerate(false);
    let model = training.fit(&Sequences::symbols(&PIXELS[..])?)?.model;
    let arcs = Vec::from_iter(model.chain().arcs().map(|(_, _, p)| p));
    assert_all_close(
        &arcs,
        &[0.670118501, 0.329881499, 0.644688866, 0.355311134, 1.0],
        1e-9,
        "arcs",
    );
    let black = [0.306467942, 0.892788921, 0.842985817, 0.163313206, 0.369437802];
    assert_all_close(emission::<Categorical>(&model).probs().column(1), &black, 1e-9, "black");
    Ok(())
}

#[test]
fn labels_that_the_arcs_forbid_are_blamed() -> Outcome {
    let (model, data) = (Hmm::from_json(JSON)?, Sequences::symbols(&PIXELS[..3])?);
    let fit =
        |left, entered| Training::from_model(&model).labels(entered).states_left(left).fit(&data);
    assert_refused(fit(&[0, 0, 2], &[0, 2, 2]), &["step 1", "no transition to it from \"W\""]);
    assert_refused(fit(&[1, 1, 1], &[1, 1, 1]), &["step 0", "from_state \"B\"", "never starts"]);
    assert_refused(fit(&[7, 1, 1], &[1, 1, 1]), &["step 0", "label 7"]);
    assert_eq!(fit(&[0, 1, 1], &[1, 1, 1])?.model.emitter_names(), ["W->B", "B->B", "E->E"]);
    assert_refused(Training::from_model(&model).emit_on(EmitOn::States).fit(&data), &["emits on"]);
    Ok(())
}

#[test]
fn hmm_files_read_back_exactly_however_they_are_typed() -> Outcome {
    let clean = Hmm::from_hmm(HMM)?.to_json()?;
    let punctuation = |text: &str| text.replace('W', "(").replace('B', "+").replace('E', "-");
    for text in [
        Hmm::from_hmm(HMM)?.to_hmm()?,
        HMM.replace('\n', "\r\n\r\n"),
        HMM.replace('"', "'").replace("'0'", "0").replace("}\n+", ",} # white, black\n+"),
        HMM.trim_end().trim_end_matches("+-+").replace("+ {", "+\n{").replace("W-B", " W - B "),
        format!("\u{feff}# A title\n{HMM}+W-E+ {{}}"),
    ] {
        assert_eq!(Hmm::from_hmm(&text)?.to_json()?, clean, "{text}");
    }
    let odd = Hmm::from_hmm(&punctuation(HMM))?;
    assert_eq!(Hmm::from_hmm(&odd.to_hmm()?)?.to_json()?, odd.to_json()?);
    assert_eq!(odd.state_names(), ["(", "+", "-"]);

    let weather = Hmm::from_json(include_str!("../../../../examples/weather.json"))?;
    let likelihood =
        Hmm::from_hmm(&weather.to_hmm()?)?.log_likelihood(&Sequences::symbols(vec![1_u8, 0])?)?;
    assert_close(likelihood.exp(), 0.232, 1e-12, "converted on saving");
    Ok(())
}

#[test]
fn a_malformed_file_is_refused_at_its_line() {
    for (old, new, phrases) in [
        ("\"W\": 0.9", "\"W\": 0.6", ["line 2", "state \"W\": sums to 0.7"]),
        ("\"W\": 0.9", "\"W\": 9/10", ["line 2", "expected a probability"]),
        ("{\"E\": 1}", "open('x')", ["line 4", "found `open('x'),`"]),
        ("{\"E\": 1}", "{\"F\": 1}", ["line 4", "unknown state \"F\""]),
        ("{\"E\": 1}", "{\"E: 1}", ["line 4", "never closed"]),
        ("{\"E\": 1}", "{'E': 0.5, 'E': 0.5}", ["line 4", "given twice"]),
        ("---\n{\"W\": 1}", "{\"W\": 1}", ["line 6", "`---`"]),
        ("{\"W\": 1}", "{\"W\": 0.5}", ["line 7", "start: sums to 0.5"]),
        ("+W-B+", "+W-X+", ["line 11", "+W-X+"]),
        ("+W-B+", "+W-W+", ["line 11", "already given on line 9"]),
        ("+W-B+", "+W-E+", ["line 9", "no entry +W-B+"]),
        ("'1': 0.1,", "'1': 0.3,", ["line 15", "+B-E+ emissions: sums to 1.2"]),
    ] {
        assert_refused(Hmm::from_hmm(&HMM.replacen(old, new, 1)), &phrases);
    }
    for end in 0..HMM.rfind('}').unwrap() {
        assert!(Hmm::from_hmm(&HMM[..end]).is_err(), "cut at {end}");
    }
    assert_refused(
        Hmm::from_json(&JSON.replace("B->E", "W->E")),
        &["line 14", "unknown arc \"W->E\""],
    );
    assert_refused(
        Hmm::from_json(&JSON.replace("[0.9,", "[0.6,")),
        &["line 14", "arc \"B->E\": sums to 0.7"],
    );
}
