//! `spalier genes`. The Python tests check the genes and their sequences.

use crate::support::Workspace;

const LAMBDA: &str = "genes examples/lambda.fa.gz";

#[test]
fn every_output_holds_the_same_genes() {
    let workspace = Workspace::new();
    let files = "-o g.gff3 --proteins g.faa --nucleotides g.fna --save-model m.json";
    let summary = workspace.json(&format!("{LAMBDA} {files}"));
    assert_eq!((&summary["bases"], &summary["table"]), (&48_502.into(), &11.into()));
    let (gff, proteins) = (workspace.read("g.gff3"), workspace.read("g.faa"));
    let rows: Vec<Vec<&str>> = gff.lines().skip(2).map(|row| row.split('\t').collect()).collect();
    assert!(rows.len() > 40);
    assert_eq!(summary["genes"], rows.len());
    assert_eq!(proteins.matches('>').count(), rows.len());
    assert_eq!(workspace.read("g.fna").matches('>').count(), rows.len());

    let again = format!("{LAMBDA} --model m.json --threads 1");
    assert_eq!(workspace.output(&again), gff);
    assert_eq!(workspace.output(&format!("{again} --proteins -")), proteins);
    let calls = &workspace.json(&again)["calls"];
    for (index, row) in rows.iter().enumerate() {
        assert_eq!(calls[index]["start"], row[3].parse::<u64>().unwrap() - 1);
        assert_eq!(calls[index]["end"], row[4].parse::<u64>().unwrap());
        assert_eq!(calls[index]["strand"], row[6]);
    }

    let shapes = |options| {
        let fasta = ">a\nACGT\n>b [topology=Circular]\nNNN\n>c circular=false\nAC\n>d\n";
        let gff = workspace.run_with_input(&format!("genes - --model m.json {options}"), fasta);
        (gff.stdout.matches("##sequence-region").count(), gff.stdout.matches("Is_circular").count())
    };
    assert_eq!((shapes(""), shapes("--circular")), ((3, 1), (3, 3)));
    assert_eq!(workspace.run(&format!("{again} --table 4")).code, 2);
}

#[test]
fn bad_genomes_get_a_remedy_and_leave_no_file() {
    let workspace = Workspace::new();
    for (content, cause, remedy) in [
        (">p\nMKVLEENPQFIL\n", "g.fa: these are proteins", ".fna"),
        (">a\nATGAAACCCTAA\n", "g.fa: ", "--model"),
        (">a\nNNNNNN\n", "g.fa: ", "--model"),
        (">a x\nAC\n\n>a y\nGT\n", "g.fa:4: the record on line 1 is also named \"a\"", "rename"),
        (">a\nACGT\n>b\nAC\nG7\n", "g.fa:5: record \"b\" holds \"7\"", "write N"),
        ("LOCUS x\n", "g.fa:1: expected a line that starts with \">\"", ">chr1"),
        (">a\n", "g.fa: there is no data", "right file"),
    ] {
        workspace.write("g.fa", content);
        let outcome = workspace.run("genes g.fa -o g.gff3");
        assert_eq!(outcome.code, 1, "{content}");
        let (error, help) = outcome.stderr.split_once("help: ").unwrap();
        assert!(error.contains(cause) && help.contains(remedy), "{}", outcome.stderr);
        assert!(!workspace.path("g.gff3").exists());
    }
}

#[test]
fn wrong_options_are_refused() {
    let workspace = Workspace::new();
    for (options, code, message) in [
        ("--table 1", 2, "11, 4"),
        ("-o x --proteins ./x", 2, "two outputs"),
        ("--nucleotides - --proteins -", 2, "two outputs"),
        ("--proteins examples/lambda.fa.gz", 2, "is an input"),
        ("--model examples/weather.json", 1, "weather.json: "),
    ] {
        let outcome = workspace.run(&format!("{LAMBDA} {options}"));
        assert!(outcome.code == code && outcome.stderr.contains(message), "{}", outcome.stderr);
    }
}
