//! A tagger's scores, as readable tables and as JSON.

use serde_json::{Map, Value, json};
use spalier_text::{Evaluation, SpanCounts, TokenCounts};

use crate::grid::{Grid, probability};

const CONFUSIONS_SHOWN: usize = 10;

/// Returns the scores of the entities if there are any, the accuracy, and the commonest confusions.
pub fn describe_tagging(evaluation: &Evaluation) -> String {
    let tables = [entities(evaluation), Some(accuracy(evaluation)), confusions(evaluation)];
    Vec::from_iter(tables.iter().flatten().map(Grid::to_string)).join("\n")
}

fn entities(evaluation: &Evaluation) -> Option<Grid> {
    let mut grid = Grid::new(1);
    grid.row(&["entities"], ["precision", "recall", "F1", "true", "predicted", "correct"]);
    let types = evaluation.types.iter().flatten().map(|(kind, counts)| (kind.as_str(), *counts));
    for (name, spans) in [("all", evaluation.entities()?)].into_iter().chain(types) {
        let scores = [spans.precision(), spans.recall(), spans.f1()].map(probability);
        let counts = [spans.actual, spans.predicted, spans.correct].map(|count| count.to_string());
        grid.row(&[name], scores.into_iter().chain(counts));
    }
    Some(grid)
}

fn accuracy(evaluation: &Evaluation) -> Grid {
    let Evaluation { known, unknown, .. } = *evaluation;
    let mut grid = Grid::new(1);
    grid.row(&["words"], ["accuracy", "tokens", "correct"]);
    for (name, group) in [("all", evaluation.all()), ("known", known), ("unknown", unknown)] {
        let accuracy = group.accuracy().map_or("-".to_owned(), probability);
        grid.row(&[name], [accuracy, group.tokens.to_string(), group.correct.to_string()]);
    }
    grid
}

fn confusions(evaluation: &Evaluation) -> Option<Grid> {
    let confusions = evaluation.confusions();
    let mut grid = Grid::new(2);
    grid.row(&["most confused: true", "predicted"], ["tokens"]);
    for &(truth, predicted, count) in confusions.iter().take(CONFUSIONS_SHOWN) {
        grid.row(&[truth, predicted], [count]);
    }
    (!confusions.is_empty()).then_some(grid)
}

/// Returns every score and every confusion. The accuracy of no tokens is null.
pub fn tagging_json(evaluation: &Evaluation) -> Value {
    let mut fields = token_fields(evaluation.all());
    fields.insert("known".into(), token_fields(evaluation.known).into());
    fields.insert("unknown".into(), token_fields(evaluation.unknown).into());
    if let Some((all, types)) = evaluation.entities().zip(evaluation.types.as_ref()) {
        let typed = |(kind, &spans): (&String, _)| (kind.clone(), span_object(spans));
        let scores = [("precision", all.precision()), ("recall", all.recall()), ("f1", all.f1())];
        fields.extend(scores.map(|(name, score)| (name.into(), score.into())));
        fields.insert("entities".into(), span_object(all));
        fields.insert("types".into(), types.iter().map(typed).collect());
    }
    let confusion =
        |(truth, predicted, count)| json!({"true": truth, "predicted": predicted, "count": count});
    fields
        .insert("confusions".into(), evaluation.confusions().into_iter().map(confusion).collect());
    fields.into()
}

fn token_fields(group: TokenCounts) -> Map<String, Value> {
    Map::from_iter([
        ("accuracy".into(), group.accuracy().into()),
        ("tokens".into(), group.tokens.into()),
        ("correct".into(), group.correct.into()),
    ])
}

fn span_object(spans: SpanCounts) -> Value {
    json!({
        "precision": spans.precision(),
        "recall": spans.recall(),
        "f1": spans.f1(),
        "true": spans.actual,
        "predicted": spans.predicted,
        "correct": spans.correct,
    })
}
