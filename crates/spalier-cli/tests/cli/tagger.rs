//! `spalier tagger`

use crate::support::Workspace;

const CONLLU: &str =
    "1\tdogs\t_\tNOUN\tNNS\t_\t_\t_\t_\t_\n2\tbark\t_\tVERB\tVBP\t_\t_\t_\t_\t_\n\n";

#[test]
fn a_tagger_keeps_to_the_column_that_it_learned() {
    let workspace = Workspace::new();
    workspace.write("c", CONLLU.repeat(9));
    assert_eq!(workspace.json("tagger train c --tags xpos -o t")["tags"][0], "NNS");
    assert_eq!(workspace.json("tagger evaluate t c")["accuracy"], 1.0);
    let blank = CONLLU.replace("NNS", "_").replace("VBP", "_");
    assert_eq!(workspace.run_with_input("tagger tag t -", &blank).stdout, CONLLU);
    assert_eq!(workspace.json("tagger tag t c c")["sentences"][17]["tags"][1], "VBP");
    assert_eq!(workspace.json("tagger tag t c -o out")["tokens"], 18);
    assert_eq!(workspace.read("out"), CONLLU.repeat(9));
}

#[test]
fn errors_give_the_place_and_the_remedy() {
    let workspace = Workspace::new();
    workspace.write("blank", CONLLU.replace("NOUN", "_").replace("VERB", "_"));
    workspace.write("cut", "spalier-tagger/1\n0123456789");
    for (arguments, expected) in [
        ("train blank -o t", "error: blank: column upos holds no tags"),
        ("train blank -o t", "help: name the column, as in --tags xpos"),
        ("train examples/garden-note.txt -o t", "garden-note.txt: the words have no tags"),
        ("train blank -o blank", "blank is an input"),
        ("tag cut blank", "cut: the tagger is damaged"),
        ("evaluate examples/weather.json blank", "weather.json: this is not a tagger"),
    ] {
        let outcome = workspace.run(&format!("tagger {arguments}"));
        assert!(outcome.code != 0 && outcome.stderr.contains(expected), "{}", outcome.stderr);
    }
    assert!(!workspace.path("t").exists());
}

#[test]
fn show_lists_the_rules_of_a_brill_tagger() {
    let workspace = Workspace::new();
    workspace.write("c", "the/DET race/NOUN\na/DET race/NOUN\nto/PART race/VERB\n".repeat(10));
    workspace.json("tagger train c --method brill -o t");
    let shown = workspace.run("tagger show t").stdout;
    assert!(shown.contains("10     0  NOUN → VERB if the previous tag is PART"), "{shown}");
    assert_eq!(workspace.json("tagger show t")["rules"][0]["mended"], 10);
    workspace.json("tagger train c -o t");
    assert_eq!(workspace.run("tagger show t").stdout, "method  hmm\ntags    DET NOUN PART VERB\n");
}
