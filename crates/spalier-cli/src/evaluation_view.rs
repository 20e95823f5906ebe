//! A comparison of decoded and true states as readable tables.

use spalier::Evaluation;

use crate::grid::{Grid, counted, probability};

/// Beyond this many states, the confusion table is listed as its largest mistakes.
const MAX_COLUMNS: usize = 20;

/// Returns the accuracy, what each state stands for, and the confusion table.
pub fn describe_evaluation(evaluation: &Evaluation) -> String {
    let Evaluation { accuracy, correct, labelled, label_names, state_names, .. } = evaluation;
    let steps = counted(*labelled, "labelled step");
    let mut sections = vec![format!("accuracy {}: {correct} of {steps}\n", probability(*accuracy))];
    if evaluation.matched_up {
        let mut grid = Grid::new(2);
        grid.row(&["state"], ["matched with"]);
        for (name, label) in state_names.iter().zip(&evaluation.matching) {
            grid.row(&[name], [label.map_or("no label", |label| &label_names[label])]);
        }
        sections.push(grid.to_string());
    }
    sections.push(confusion(evaluation).to_string());
    sections.join("\n")
}

fn confusion(evaluation: &Evaluation) -> Grid {
    let Evaluation { confusion, label_names, state_names, matching, .. } = evaluation;
    if state_names.len() <= MAX_COLUMNS {
        let mut grid = Grid::new(1);
        grid.row(&["true \\ decoded"], state_names);
        label_names.iter().zip(confusion.rows()).for_each(|(name, row)| grid.row(&[name], row));
        return grid;
    }
    let mut mistakes: Vec<_> = confusion
        .indexed_iter()
        .filter(|&((label, state), &count)| count > 0 && matching[state] != Some(label))
        .collect();
    mistakes.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
    let mut grid = Grid::new(2);
    grid.row(&["most confused: true", "decoded"], ["steps"]);
    for &((label, state), count) in mistakes.iter().take(MAX_COLUMNS) {
        grid.row(&[&label_names[label], &state_names[state]], [count]);
    }
    grid
}
