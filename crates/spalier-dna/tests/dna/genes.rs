//! Tests of the gene finder, on simulated genomes and on annotated ones.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use spalier::Runtime;
use spalier_dna::genes::{Code, Contig, Gene, GeneError, GeneModel};

const N: u8 = 255;

/// A linear congruential generator.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    fn bases(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.below(4) as u8).collect()
    }
}

fn encode(letters: &str) -> Vec<u8> {
    letters.chars().map(|letter| "ACGT".find(letter).map_or(N, |base| base as u8)).collect()
}

fn mirror(bases: &[u8]) -> Vec<u8> {
    bases.iter().rev().map(|&base| if base == N { N } else { 3 - base }).collect()
}

fn linear(bases: &[u8]) -> Contig<'_> {
    Contig { bases, is_circular: false }
}

fn place(gene: &Gene) -> (usize, usize, bool) {
    (gene.start, gene.end, gene.is_reverse)
}

/// Operons of two genes with biased codons and a binding site, which overlap in ATGA or TAATG.
fn simulate(code: Code, operons: usize) -> (Vec<u8>, Vec<(usize, usize, bool)>) {
    let mut random = Random(7);
    let mut codons: Vec<Vec<u8>> = (0..64).map(|c| vec![c >> 4, c >> 2 & 3, c & 3]).collect();
    codons.retain(|c| code.amino_acid([c[0], c[1], c[2]]) != b'*');
    let favourites = "GAA GAT AAA CTG GCG GGC ATT GTG AAC CAG".split(' ').map(encode);
    codons.extend(favourites.cycle().take(60));
    let body = |random: &mut Random| -> Vec<u8> {
        let length = 100 + random.below(300);
        (0..length).flat_map(|_| codons[random.below(codons.len())].clone()).collect()
    };
    let (mut genome, mut genes) = (Vec::new(), Vec::new());
    for _ in 0..operons {
        let mut operon = [random.bases(100), encode("AGGAGG"), random.bases(7)].concat();
        let first = operon.len();
        operon.extend([encode("ATG"), body(&mut random), encode("AGGAGGCTTC")].concat());
        let (joint, shared) = if code == Code::Bacterial { ("CATGACC", 4) } else { ("CCTAATG", 1) };
        operon.extend(encode(joint));
        let first = (first, operon.len() - 2);
        let second = first.1 - shared;
        operon.extend([body(&mut random), encode("TAA")].concat());
        let second = (second, operon.len());
        operon.extend(random.bases(60));
        let (offset, size, is_reverse) = (genome.len(), operon.len(), random.below(2) == 1);
        for (start, end) in [first, second] {
            let (start, end) = if is_reverse { (size - end, size - start) } else { (start, end) };
            genes.push((offset + start, offset + end, is_reverse));
        }
        genome.extend(if is_reverse { mirror(&operon) } else { operon });
    }
    (genome, genes)
}

static GENOME: LazyLock<Vec<u8>> = LazyLock::new(|| simulate(Code::Bacterial, 150).0);
static MODEL: LazyLock<GeneModel> =
    LazyLock::new(|| GeneModel::train(&[linear(&GENOME)], None).unwrap());

/// The genome in pieces of all sizes, some of them circular, with gaps and single unknown bases.
fn draft() -> Vec<(Vec<u8>, bool)> {
    let mut random = Random(3);
    let mut contigs: Vec<_> =
        (0..200).map(|size| (GENOME[900..900 + size].to_vec(), size % 2 == 0)).collect();
    contigs.extend([(vec![N; 500], false), (vec![N; 500], true)]);
    for (index, chunk) in GENOME.chunks(4001).enumerate() {
        let mut bases = chunk.to_vec();
        let (at, size) = (random.below(bases.len()), [0, 1, 10, 100][random.below(4)]);
        bases.iter_mut().skip(at).take(size).for_each(|base| *base = N);
        contigs.push((bases, index % 3 == 0));
    }
    contigs
}

fn contigs_of(records: &[(Vec<u8>, bool)]) -> Vec<Contig<'_>> {
    records.iter().map(|(bases, is_circular)| Contig { bases, is_circular: *is_circular }).collect()
}

#[test]
fn finds_the_table_and_both_ends_of_overlapping_genes() {
    for code in [Code::Bacterial, Code::Mycoplasma] {
        let (genome, truth) = simulate(code, 150);
        let model = GeneModel::train(&[linear(&genome)], None).unwrap();
        assert_eq!(model.code(), code);
        let genes = model.find(&[linear(&genome)]).remove(0);
        let right = genes.iter().filter(|gene| truth.contains(&place(gene))).count();
        assert!(right * 100 >= 97 * truth.len().max(genes.len()), "{right} of {}", genes.len());
    }
}

#[test]
fn a_given_table_is_kept() {
    let model = GeneModel::train(&[linear(&GENOME)], Code::from_number(4)).unwrap();
    assert_eq!(model.code().number(), 4);
}

#[test]
fn genes_are_open_frames_that_lack_an_end_only_at_an_edge_or_a_gap() {
    let records = draft();
    let mut partial = 0;
    for ((bases, is_circular), genes) in records.iter().zip(MODEL.find(&contigs_of(&records))) {
        assert!(genes.is_sorted_by_key(|gene| gene.start));
        for gene in genes {
            assert!(gene.start < bases.len() && (*is_circular || gene.end <= bases.len()));
            assert!(gene.score.is_finite() && (gene.end - gene.start) % 3 == 0);
            let margin = if *is_circular { bases.clone() } else { vec![N; bases.len()] };
            let padded = [&margin[..], bases, &margin, &margin].concat();
            let read = &padded[bases.len() + gene.start - 3..bases.len() + gene.end + 3];
            let read = if gene.is_reverse { mirror(read) } else { read.to_vec() };
            let [before, codons @ .., after] = read.as_chunks::<3>().0 else { unreachable!() };
            let stop = codons.iter().position(|&codon| MODEL.code().amino_acid(codon) == b'*');
            assert_eq!(stop, gene.has_stop.then_some(codons.len() - 1));
            assert!(gene.has_stop || after.contains(&N));
            let is_start = matches!(codons[0], [0 | 2 | 3, 3, 2]);
            assert!(if gene.has_start { is_start } else { before.contains(&N) });
            assert!(!codons.as_flattened().windows(10).any(|run| run == [N; 10]));
            partial += usize::from(!gene.has_start || !gene.has_stop);
        }
    }
    assert!(partial > 100, "{partial}");
}

#[test]
fn a_mirrored_genome_has_the_mirrored_genes_on_any_number_of_threads() {
    let mut records = draft();
    records.push((GENOME.clone(), true));
    let mirrored: Vec<_> =
        records.iter().rev().map(|(bases, is_circular)| (mirror(bases), *is_circular)).collect();
    let run = |records: &[(Vec<u8>, bool)], threads| {
        let contigs = contigs_of(records);
        Runtime::default()
            .threads(threads)
            .run(|| GeneModel::train(&contigs, None).unwrap().find(&contigs))
    };
    let pairs = run(&records, 1).into_iter().zip(run(&mirrored, 3).into_iter().rev());
    for ((bases, _), (mut genes, others)) in records.iter().zip(pairs) {
        for gene in &mut genes {
            let start = (2 * bases.len() - gene.end) % bases.len();
            *gene = Gene {
                start,
                end: start + gene.end - gene.start,
                is_reverse: !gene.is_reverse,
                ..*gene
            };
        }
        genes.sort_by_key(place);
        assert_eq!(genes, others);
    }
}

#[test]
fn a_circle_has_the_same_genes_wherever_it_is_cut() {
    let (plasmid, truth) = simulate(Code::Bacterial, 3);
    for cut in (0..plasmid.len()).step_by(97) {
        let bases = [&plasmid[cut..], &plasmid[..cut]].concat();
        let genes = MODEL.find(&[Contig { bases: &bases, is_circular: true }]).remove(0);
        assert_eq!(genes.len(), truth.len());
        for gene in genes {
            let start = (gene.start + cut) % bases.len();
            assert!(truth.contains(&(start, start + gene.end - gene.start, gene.is_reverse)));
        }
    }
}

#[test]
fn unknown_bases_are_no_evidence_of_a_gene() {
    let bases = encode(&format!("TAACTAACTAAATG{}TAACTAACTAA", "NNNNNA".repeat(300)));
    assert_eq!(MODEL.find(&[linear(&bases)]), [[]]);
}

#[test]
fn too_little_sequence_is_an_error_with_a_remedy() {
    let unknown = vec![N; 100_000];
    for contigs in [vec![], vec![linear(&[]), linear(&unknown), linear(&GENOME[..5000])]] {
        let error = GeneModel::train(&contigs, None).unwrap_err();
        assert!(matches!(error, GeneError::TooLittleSequence { .. }));
        assert!(error.to_string().contains("reuse a model"));
    }
    let all_stops = encode(&"TTAA".repeat(10_000));
    assert!(matches!(GeneModel::train(&[linear(&all_stops)], None), Err(GeneError::NoGenes)));
}

#[test]
fn a_saved_model_comes_back_exactly() {
    assert_eq!(GeneModel::from_json(&MODEL.to_json()).unwrap(), *MODEL);
    for unit in ["A", "ATG", "GC", "ATGAAATAA"] {
        if let Ok(model) = GeneModel::train(&[linear(&encode(&unit.repeat(30_000)))], None) {
            assert_eq!(GeneModel::from_json(&model.to_json()).unwrap(), model);
        }
    }
}

#[test]
fn a_damaged_model_is_refused_with_the_cause() {
    let text = MODEL.to_json();
    for (damaged, cause) in [
        (text[..500].to_owned(), "line 1"),
        ("[]".to_owned(), "format"),
        (text.replace("\"version\":1", "\"version\":2"), "version is 2"),
        (text.replace("table\":11", "table\":1"), "translation_table"),
        (text.replace("\"spacers\":[", "\"spacers\":[0,"), "spacers"),
        (text.replace("\"lengths\":[", "\"lengths\":[1e300,0],\"other\":["), "lengths"),
    ] {
        let message = GeneModel::from_json(&damaged).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

fn read(path: &Path) -> String {
    String::from_utf8(spalier_io::read_bytes(path).unwrap()).unwrap()
}

/// The start of each gene, by its record, strand and stop.
type Starts = HashMap<(String, bool, usize), usize>;

fn add(starts: &mut Starts, record: &str, (left, right, is_reverse): (usize, usize, bool)) {
    let (start, stop) = if is_reverse { (right, left) } else { (left, right) };
    starts.insert((record.to_owned(), is_reverse, stop), start);
}

fn annotation(path: &Path) -> Starts {
    let mut starts = Starts::new();
    for row in
        read(path).lines().filter(|row| !row.starts_with('#') && !row.contains("pseudo=true"))
    {
        let fields: Vec<_> = row.split('\t').collect();
        let number = |column: usize| fields[column].parse::<usize>().unwrap();
        add(&mut starts, fields[0], (number(3) - 1, number(4), fields[6] == "-"));
    }
    starts
}

#[test]
fn annotated_genomes_score_as_with_prodigal() {
    let Some(data) = std::env::var_os("SPALIER_DATA").map(PathBuf::from) else {
        return eprintln!("skipped: SPALIER_DATA is not set");
    };
    let mut lead = 0.0;
    for (genome, table, prodigal, has_verified) in [
        ("mgenitalium_g37", 4, 94.36, false),
        ("saureus_502a", 11, 97.89, false),
        ("ecoli_k12", 11, 95.75, true),
        ("hsalinarum_r1", 11, 95.37, true),
    ] {
        let path = |kind: &str| data.join(format!("dna/{genome}.{kind}.gz"));
        let text = read(&path("fa"));
        let records = text[1..].split("\n>").map(|record| record.split_once('\n').unwrap());
        let records: Vec<_> =
            records.map(|(title, letters)| (title, encode(&letters.replace('\n', "")))).collect();
        let contigs: Vec<_> = records.iter().map(|(_, bases)| linear(bases)).collect();
        let model = GeneModel::train(&contigs, None).unwrap();
        assert_eq!(model.code().number(), table);
        let mut found = Starts::new();
        for ((title, _), genes) in records.iter().zip(model.find(&contigs)) {
            genes
                .iter()
                .for_each(|gene| add(&mut found, title.split(' ').next().unwrap(), place(gene)));
        }

        let known = annotation(&path("cds.gff3"));
        let shared = found.keys().filter(|stop| known.contains_key(stop)).count();
        let f1 = 200.0 * shared as f64 / (found.len() + known.len()) as f64;
        assert!(f1 > prodigal - 1.0, "{genome}: {f1}");
        lead += f1 - prodigal;
        if has_verified {
            let verified = annotation(&path("verified_starts.gff3"));
            let right =
                verified.iter().filter(|&(stop, start)| found.get(stop) == Some(start)).count();
            assert!(right * 100 >= 96 * verified.len(), "{genome}: {right}");
        }
    }
    assert!(lead >= 0.0, "{lead}");
}
