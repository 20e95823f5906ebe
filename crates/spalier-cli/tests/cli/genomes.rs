//! Labels, the CpG model, BED, bedGraph and FASTQ.

use std::ops::Range;

use serde_json::json;

use crate::support::{Workspace, assert_close};

/// Three states without memory. The likeliest state at a C is `a`, but the likeliest label is `y`.
const GROUPED: &str = r#"{
    "states": ["a", "b", "c"], "labels": ["x", "y", "y"], "start": [0.4, 0.3, 0.3],
    "transitions": [[0.4, 0.3, 0.3], [0.4, 0.3, 0.3], [0.4, 0.3, 0.3]],
    "emission": {"family": "categorical", "symbols": ["A", "C", "G"],
                 "probs": [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]]}}"#;

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("m.json", GROUPED);
    workspace
}

fn assert_fails(workspace: &Workspace, arguments: &str, expected: &str) {
    let outcome = workspace.run(arguments);
    assert!(
        outcome.code != 0 && outcome.stderr.contains(expected),
        "{expected}: {}",
        outcome.stderr
    );
}

fn intervals(bed: &str) -> Vec<Range<usize>> {
    let field = |line: &str, index| line.split('\t').nth(index).unwrap().parse().unwrap();
    bed.lines().map(|line| field(line, 1)..field(line, 2)).collect()
}

#[test]
fn decode_reports_by_label() {
    let workspace = workspace();
    workspace.write("d.txt", "ACG\n");
    assert_eq!(workspace.output("decode m.json d.txt"), "x x y\n");
    assert_eq!(workspace.output("decode m.json d.txt --method posterior"), "x y y\n");
    assert!(workspace.output("decode m.json d.txt --ignore-labels").starts_with("a a "));
    let found = workspace.json("decode m.json d.txt --probabilities");
    assert_eq!(found["state_names"], json!(["x", "y"]));
    assert_close(&found["posteriors"][1][1], 0.6, 1e-12);

    workspace.output("fit d.txt --init m.json -o fitted.toml");
    assert_eq!(workspace.json("show fitted.toml")["model"]["labels"], json!(["x", "y", "y"]));
    workspace.write("short.json", GROUPED.replace(r#""x", "#, ""));
    assert_fails(&workspace, "show short.json", "short.json:2: labels has 2 names");
}

#[test]
fn tracks_keep_coordinates_and_skip_gaps() {
    let (workspace, gap) = (workspace(), "N".repeat(25));
    workspace.write("g.fa", format!(">one\n{gap}AAG{gap}GC\n>blank\nNNN\n>empty\n>two\nAnA\n"));
    let bed = "one\t25\t27\tx\none\t27\t28\ty\none\t53\t54\ty\none\t54\t55\tx\ntwo\t0\t3\tx\n";
    assert_eq!(workspace.output("decode m.json g.fa"), bed);
    assert_eq!(workspace.output("decode m.json g.fa --only y"), "one\t27\t28\ty\none\t53\t54\ty\n");
    let graph = "one\t25\t27\t0\none\t27\t28\t1\none\t53\t54\t1\none\t54\t55\t0.6\n\
                 two\t0\t1\t0\ntwo\t1\t2\t0.6\ntwo\t2\t3\t0\n";
    assert_eq!(workspace.output("decode m.json g.fa --only y --probabilities"), graph);
    workspace.output("decode m.json g.fa --only y -o p.bedGraph");
    assert_eq!(workspace.read("p.bedGraph"), graph);
    workspace.output("decode m.json g.fa --only x --probabilities -o p.bed");
    assert!(workspace.read("p.bed").ends_with("one\t54\t55\tx\t400\ntwo\t0\t3\tx\t800\n"));
    assert_fails(&workspace, "decode m.json g.fa --only z", "no label \"z\"");

    workspace.write("n.fa", format!(">n\n{gap}\n"));
    assert_eq!(workspace.output("decode m.json n.fa"), "");
    assert_eq!(workspace.output("decode m.json n.fa --probabilities"), "");
    workspace.write("twice.fa", ">a 1\nAC\n>a 2\nAC\n");
    assert_fails(&workspace, "decode m.json twice.fa", "twice.fa:4: an earlier record");
    workspace.write("late.fa", format!(">a\nAA\n{gap}\nA\nG\n"));
    workspace.write("no-g.json", GROUPED.replace("0, 0.5, 0.5", "0, 1, 0"));
    assert_fails(&workspace, "decode no-g.json late.fa", "late.fa:5: sequence \"a:28-29\"");
}

#[test]
fn fastq_is_read_like_fasta() {
    let workspace = workspace();
    for form in [
        "@r1 first\nAAG\n+\n@>+\n@r2\nG\n+r2\n+\n",
        "\r\n@r1\r\naa\r\ng\r\n+\r\nII\r\n@\r\n\r\n@none\r\n\r\n+\r\n\r\n@r2\r\nG\r\n+\r\n;",
    ] {
        workspace.write("r.fq", form);
        assert_eq!(
            workspace.output("decode m.json r.fq"),
            "r1\t0\t2\tx\nr1\t2\t3\ty\nr2\t0\t1\ty\n"
        );
    }
    for (content, message) in [
        ("@r\nAA\n+\nI\n", "r.fq: the file ends inside a read"),
        ("@r\nAA\n+\nIII\n", "r.fq:4: a read's bases and qualities differ"),
        ("@r\nAA\n@s\nAA\n+\nII\n", "r.fq:3: the read above has no qualities"),
    ] {
        workspace.write("r.fq", content);
        assert_fails(&workspace, "decode m.json r.fq", message);
    }
}

#[test]
fn a_bed_file_supervises_training() {
    let workspace = workspace();
    workspace.write("g.fa", format!(">chr1\nAAGG{}GCAT\n>chr2\nTT\n", "N".repeat(30)));
    let fit = |bed: &str, options: &str| {
        workspace.write("a.bed", bed);
        workspace.json(&format!("fit g.fa --labels a.bed --pseudocounts 0 {options}"))["model"]
            .take()
    };
    let model = fit("chr1\t2\t36\tfeature\n", "");
    assert_eq!(model["states"], json!(["background", "feature"]));
    assert_eq!(model["emission"]["probs"], json!([[0.5, 0.0, 0.0, 0.5], [0.0, 0.25, 0.75, 0.0]]));
    // No move is counted across the gap.
    assert_close(&model["transitions"][1][1], 2.0 / 3.0, 1e-12);
    for form in [
        "track name=a\r\n# note\r\n\r\nchr1  2 36\r\n",
        "chrom\tstart\tend\nchr1\t20\t36\t.\nchr1\t2\t20\n",
    ] {
        assert_eq!(fit(form, ""), model, "{form:?}");
    }
    assert_eq!(fit("chr1 2 36 gc\n", "--uncovered at")["states"], json!(["at", "gc"]));
    assert_eq!(fit("chr1 2 36 gc\n", "--uncovered unknown")["states"], json!(["gc"]));
    let numbered: String =
        (0..12).map(|at| format!("chr1\t{at}\t{}\tCpG: {at}\n", at + 1)).collect();
    assert_eq!(fit(&numbered, "")["states"], json!(["CpG", "background"]));
    let islands = fit("chr1 2 36\n", "--init cpg-islands");
    assert_close(&islands["transitions"][2][1], 0.5, 1e-12);
    assert_close(&islands["transitions"][1][4], 1.0, 1e-12);

    for (bed, message) in [
        ("#\n1\t0\t2\n", "a.bed:2: no record is named \"1\"; there is \"chr1\""),
        ("chr1\t2\t5\nchr1\t0\t3\n", "a.bed:2: the interval overlaps that of line 1"),
        ("chr2\t0\t3\n", "a.bed:1: the interval ends at 3, but \"chr2\" has 2 bases"),
        ("chr2\t2\t1\n", "a.bed:1: the interval ends at 1, before"),
        ("chr2\t-1\t1\n", "a.bed:1: \"-1\" is not a position"),
        ("chr2,0,1\n", "a.bed:1: expected at least three fields"),
        ("track\n", "a.bed: there are no intervals"),
    ] {
        workspace.write("a.bed", bed);
        assert_fails(&workspace, "fit g.fa --labels a.bed", message);
    }
    assert_fails(&workspace, "fit g.fa --labels a.bed -o a.bed", "would replace it");
}

#[test]
fn a_file_wins_over_the_ready_model() {
    let workspace = workspace();
    assert!(workspace.output("show cpg-islands").starts_with("8 states"));
    workspace.write("cpg-islands", GROUPED);
    assert!(workspace.output("show cpg-islands").starts_with("3 states"));
}

#[test]
fn the_ready_model_finds_human_islands() {
    let Ok(data) = std::env::var("SPALIER_DATA") else {
        return println!("skipped: SPALIER_DATA is not set");
    };
    let stem = format!("{data}/dna/hg38_chr2_1-2333275");
    let called = intervals(&workspace().output(&format!("decode cpg-islands '{stem}.fa.gz'")));
    let known = spalier_io::read_bytes(format!("{stem}.cpg_islands.bed.gz").as_ref()).unwrap();
    let shared = |island: &Range<usize>| -> usize {
        called
            .iter()
            .map(|call| (call.start.max(island.start)..call.end.min(island.end)).len())
            .sum()
    };
    let shared: Vec<_> = intervals(str::from_utf8(&known).unwrap()).iter().map(shared).collect();
    let found = shared.iter().filter(|&&bases| bases > 0).count();
    let precision =
        shared.iter().sum::<usize>() as f64 / called.iter().map(Range::len).sum::<usize>() as f64;
    assert!(found >= 42 && precision >= 0.34, "{found} islands at {precision}");
    assert!(called[0].start >= 10_000);
}
