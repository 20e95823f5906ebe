//! What a tagger holds, as readable tables and as JSON.

use serde_json::{Value, json};
use spalier_text::{Method, Rule, Tagger};

use crate::grid::Grid;

fn sorted_tags(tagger: &Tagger) -> Vec<&str> {
    let mut tags: Vec<_> = tagger.names().iter().map(String::as_str).collect();
    tags.sort_unstable();
    tags
}

/// The method and the tags, then any rules in order.
pub fn describe(tagger: &Tagger) -> String {
    let (mut facts, rules) = (Grid::new(2), tagger.rules());
    let mut fact = |name, value: String| facts.row(&[name, &value], [""; 0]);
    fact("method", tagger.method().to_string());
    fact("tags", sorted_tags(tagger).join(" "));
    if let Some(scheme) = tagger.scheme() {
        fact("entities", scheme.to_string());
    }
    if tagger.method() == Method::Brill {
        fact("rules", rules.len().to_string());
    }
    if rules.is_empty() {
        return facts.to_string();
    }
    // Rules come last and unpadded, as a few are very long.
    let mut counts = Grid::new(0);
    counts.row(&[], ["mended", "made"]);
    rules.iter().for_each(|rule| counts.row(&[], [rule.mended, rule.made]));
    let texts = rules.iter().map(|rule| rule.to_string().replace(char::is_control, " "));
    let (counts, texts) = (counts.to_string(), ["rule".to_owned()].into_iter().chain(texts));
    let lines = counts.lines().zip(texts).map(|(counts, text)| format!("{counts}  {text}\n"));
    format!("{facts}\n{}", lines.collect::<String>())
}

pub fn to_json(tagger: &Tagger) -> Value {
    let rule = |Rule { from, to, condition, mended, made }| json!({"from": from, "to": to, "condition": condition, "mended": mended, "made": made});
    json!({
        "method": tagger.method().to_string(),
        "tags": sorted_tags(tagger),
        "scheme": tagger.scheme().map(|scheme| scheme.to_string()),
        "rules": tagger.rules().into_iter().map(rule).collect::<Value>(),
    })
}
