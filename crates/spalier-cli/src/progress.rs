//! A progress bar on standard error. It is drawn only on a terminal.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Shows what a command is doing, and disappears when dropped.
pub struct Activity(ProgressBar);

impl Activity {
    pub fn new(doing: &'static str) -> Self {
        if !io::stderr().is_terminal() {
            return Self(ProgressBar::hidden());
        }
        let bar = ProgressBar::no_length().with_style(style("{spinner} {msg} {elapsed}"));
        let bar = bar.with_message(doing).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self(bar)
    }

    pub fn now(&self, doing: &'static str) {
        self.0.set_message(doing);
    }

    /// The bar counts starts, since nobody knows how many iterations each will take.
    pub fn fitting(&self, progress: &spalier::Progress) {
        if self.0.is_hidden() {
            return;
        }
        if self.0.length() != Some(progress.starts as u64) && progress.starts > 1 {
            self.0.set_length(progress.starts as u64);
            self.0.set_style(style("{spinner} [{bar:16}] start {pos}/{len}, {msg} {elapsed}"));
        }
        self.0.set_position(self.0.position().max(progress.start as u64 + 1));
        let (iteration, value) = (progress.iteration, progress.log_likelihood);
        self.0.set_message(format!("iteration {iteration}, log-likelihood {value:.2}"));
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid").progress_chars("=> ")
}
