use spalier::ndarray::Array2;
use spalier::{Categorical, Chain, Hmm, Sequences};

/// A model with one state and the given symbols.
pub fn model_of(symbols: &[&str]) -> Hmm {
    let probs = Array2::from_elem((1, symbols.len()), 1.0 / symbols.len() as f64);
    let emission = Categorical::new(probs).unwrap().with_symbols(strings(symbols)).unwrap();
    Hmm::new(Chain::new(vec![1.0], Array2::ones((1, 1))).unwrap(), emission).unwrap()
}

pub fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

/// The values as text, with `|` between sequences, so that NaN can be compared.
pub fn shown(data: &Sequences<'_>) -> String {
    let mut row = vec![0.0; data.width()];
    let mut show_step = |step| {
        data.read_row(step, &mut row);
        row.iter().map(f64::to_string).collect::<Vec<_>>().join(",")
    };
    let sequences =
        data.ranges().map(|steps| steps.map(&mut show_step).collect::<Vec<_>>().join(" "));
    sequences.collect::<Vec<_>>().join(" | ")
}
