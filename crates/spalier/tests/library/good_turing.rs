//! Simple Good-Turing, alone and as the smoothing of a counted fit.

use spalier::*;

use crate::support::*;

#[test]
fn the_tables_of_gale_and_sampson() -> Outcome {
    for (name, unseen, slope) in
        [("prosody", 0.003883244, -1.389374), ("chinese-plurals", 0.04090978, -1.964591)]
    {
        let Some(path) = data_file(&format!("text/sgt-{name}.tsv")) else { return Ok(()) };
        let (mut counts, mut expected) = (Vec::new(), Vec::new());
        for line in read_text(&path)?.lines().skip(1) {
            let row: Vec<f64> = line.split('\t').map(str::parse).collect::<Result<_, _>>()?;
            counts.extend(vec![row[0] as u64; row[1] as usize]);
            expected.extend(vec![row[2]; row[1] as usize]);
        }
        let (estimate, total) = (good_turing(&counts), counts.iter().sum::<u64>() as f64);
        let adjusted: Vec<f64> = estimate.probs.iter().map(|p| p * total).collect();
        assert_all_close(&adjusted, &expected, 1e-6, name);
        assert_close(estimate.unseen, unseen, 1e-8, name);
        assert_close(estimate.slope.ok_or("no slope")?, slope, 1e-6, name);
    }
    Ok(())
}

#[test]
fn a_table_without_a_falling_line_gets_witten_bell() {
    for (counts, expected) in [
        (&[0, 0][..], &[0.5, 0.5][..]),
        (&[1, 1, 0], &[0.25, 0.25, 0.5]),
        (&[5, 3, 0, 0], &[0.5, 0.3, 0.1, 0.1]),
        (&[1, 2, 2, 0], &[0.125, 0.25, 0.25, 0.375]),
    ] {
        let estimate = good_turing(counts);
        assert_eq!(estimate.slope, None);
        assert_all_close(&estimate.probs, expected, 1e-15, format!("{counts:?}"));
    }
}

#[test]
fn a_counted_fit_smooths_each_distribution() -> Outcome {
    let data = Sequences::symbols(vec![0_u8, 1, 2, 3, 4, 4, 5, 5, 6, 6, 6, 6, 7])?;
    let mut labels = [0; 13];
    labels[12] = 1;
    let family = || Family::Categorical { symbols: (0..8).map(|n| n.to_string()).collect() };
    let training = || Training::new(2, family()).smoothing(Smoothing::GoodTuring);
    let model = training().labels(&labels).fit(&data)?.model;
    let expected = good_turing(&[1, 1, 1, 1, 2, 2, 4, 0]).probs;
    assert_all_close(emission::<Categorical>(&model).probs().row(0), &expected, 1e-14, "probs");
    assert_all_close(model.chain().transitions().row(1), &[0.5, 0.5], 1e-14, "unseen row");
    assert_refused(training().fit(&data), &["a label on every step"]);
    Ok(())
}
