//! Runs the `console` blocks of the README and the manual.
//!
//! A line that starts with `$ spalier`, or with `$ cargo run ... --`, is run; the lines below it are
//! its output, and `...` stands for any number of lines. A page's commands share one directory.
//! They may be joined by `|`, also to `head -N`. Other commands are not run.

use std::fs;

use crate::support::{Workspace, repository};

/// The commands of a page, each with the lines shown below it.
fn transcripts(page: &str) -> Vec<(&str, Vec<&str>)> {
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut transcripts: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in blocks.flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => transcripts.push((command, Vec::new())),
            None => transcripts.last_mut().expect("a block starts with a command").1.push(line),
        }
    }
    transcripts
}

fn arguments_of(command: &str) -> Option<&str> {
    let through_cargo = || Some(command.strip_prefix("cargo run")?.split_once(" -- ")?.1);
    command.strip_prefix("spalier ").or_else(through_cargo)
}

fn run(workspace: &Workspace, pipeline: &str) -> String {
    let (mut messages, mut piped) = (String::new(), String::new());
    for command in pipeline.split(" | ") {
        if let Some(count) = command.strip_prefix("head -") {
            piped = piped.split_inclusive('\n').take(count.parse().unwrap()).collect();
            continue;
        }
        let outcome =
            workspace.run_with_input(arguments_of(command).expect("a spalier command"), &piped);
        assert_eq!(outcome.code != 0, outcome.stderr.starts_with("error"), "{command}");
        messages += &outcome.stderr;
        piped = outcome.stdout;
    }
    messages + &piped
}

fn matches(shown: &[&str], found: &[&str]) -> bool {
    match shown {
        [] => found.is_empty(),
        ["...", rest @ ..] => (0..=found.len()).any(|skipped| matches(rest, &found[skipped..])),
        [line, rest @ ..] => found.first() == Some(line) && matches(rest, &found[1..]),
    }
}

#[test]
fn the_docs_show_what_the_commands_print() {
    let manual =
        fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.chain([repository().join("README.md")]);
    let mut checked = 0;
    for path in pages.filter(|path| {
        path.is_file() && path.extension().is_some_and(|extension| extension == "md")
    }) {
        let (page, workspace) =
            (fs::read_to_string(&path).unwrap().replace("\r\n", "\n"), Workspace::new());
        for (command, shown) in
            transcripts(&page).into_iter().filter(|(command, _)| arguments_of(command).is_some())
        {
            let found = run(&workspace, command);
            let is_unshown_error = found.starts_with("error")
                && !shown.first().is_some_and(|line| line.starts_with("error"));
            let lines: Vec<_> = found.lines().collect();
            assert!(
                matches(&shown, &lines) && !is_unshown_error,
                "{}: `{command}` prints\n{found}",
                path.display()
            );
            checked += 1;
        }
    }
    assert!(checked > 0);
}
