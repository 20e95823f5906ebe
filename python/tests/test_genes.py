import gzip
import itertools
import os
import pickle
import shutil
import subprocess
import textwrap
from pathlib import Path
from urllib.parse import unquote

import pytest

from spalier import Gene, GeneModel, find_genes

LAMBDA = Path(__file__).parents[2] / "examples" / "lambda.fa.gz"
BASES = "".join(gzip.decompress(LAMBDA.read_bytes()).decode().splitlines()[1:])
CODONS = map("".join, itertools.product("TCAG", repeat=3))
RESIDUES = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
TABLES = {11: dict(zip(CODONS, RESIDUES, strict=True))}
TABLES[4] = TABLES[11] | {"TGA": "W"}
ODD_NAME = "#a;b=c,d%e&é>"


def mirror(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def assert_spelled_from(genes, records):
    for gene in genes:
        record = records[gene.record]
        bases = record[gene.start : gene.end] + record[: max(0, gene.end - len(record))]
        assert gene.sequence == (bases if gene.strand == "+" else mirror(bases))
        codons = (gene.sequence[i : i + 3] for i in range(0, len(bases), 3))
        residues = "".join(TABLES[genes.model.table].get(codon, "X") for codon in codons)
        residues = "M" + residues[1:] if gene.has_start else residues
        assert gene.protein + "*" * gene.has_stop == residues
        assert "*" not in gene.protein


@pytest.fixture(scope="module")
def genes():
    return find_genes({"phage": BASES})


@pytest.fixture(scope="module")
def longest(genes):
    return max((gene for gene in genes if gene.strand == "+"), key=lambda gene: len(gene.protein))


@pytest.fixture(scope="module")
def pieces(longest):
    """Records that cut a gene at an origin or an end, on either strand."""
    cut = (longest.start + longest.end) // 2
    turned, head, tail = BASES[cut:] + BASES[:cut], BASES[cut - 5000 : cut], BASES[cut:][:5000]
    return {
        "ring circular=true": turned,
        "ring_1 [topology = circular]": mirror(turned),
        ODD_NAME: head,
        "tail": tail,
        "mirrored": mirror(head),
        "inside": BASES[cut - 450 : cut + 450],
        "blurred": BASES[cut - 3000 : cut] + "N" + BASES[cut + 1 : cut + 3000],
        "empty": "",
        "unknown": "N" * 500,
    }


def test_every_form_of_a_genome_gives_the_same_genes(genes, tmp_path):
    untidy = "\r\n>phage x\r\n" + "\r\n\r\n".join(textwrap.wrap(BASES.lower(), 7000))
    untidy += "\r\n>empty\r\n>unknown\r\nnnnnn"
    (path := tmp_path / "g.fa").write_bytes(untidy.encode())
    for form in [path, str(path), untidy, untidy.encode(), gzip.compress(untidy.encode())]:
        assert list(find_genes(form, model=genes.model)) == list(genes)
    for form in [BASES, BASES.lower().encode(), [BASES], iter([BASES.replace("T", "U")])]:
        found = find_genes(form, model=genes.model)
        assert [gene[1:] for gene in found] == [("1", *gene[2:]) for gene in genes]
    assert list(find_genes(path, threads=1)) == list(genes)


def test_sequences_follow_from_positions(genes, pieces, longest):
    found = find_genes(pieces, model=genes.model)
    assert_spelled_from(found, {header.split()[0]: bases for header, bases in pieces.items()})
    across = [gene for gene in found if gene.end > len(BASES)]
    assert [(gene.strand, gene.protein) for gene in across] == [(s, longest.protein) for s in "+-"]
    cut = {(gene.record, gene.has_start, gene.has_stop) for gene in found}
    assert {(ODD_NAME, True, False), ("tail", False, True), ("inside", False, False)} <= cut


def test_the_files_hold_the_genes(genes, pieces, tmp_path):
    found, path = find_genes(pieces, model=genes.model), tmp_path / "out"
    found.write_gff(path)
    rows = [line.split("\t") for line in path.read_text().splitlines() if "\tCDS\t" in line]
    for gene, (name, _, _, first, last, score, strand, _, pairs) in zip(found, rows, strict=True):
        assert (unquote(name), int(first) - 1, int(last), strand) == gene[1:5]
        assert float(score) == pytest.approx(gene.score, abs=0.051)
        marks = dict(pair.split("=") for pair in pairs.split(";"))
        assert (unquote(marks["ID"]), "partial" in marks) == (gene.id, gene.partial)
        whole = ["start_range" not in marks, "end_range" not in marks]
        assert whole[:: 1 if strand == "+" else -1] == [gene.has_start, gene.has_stop]
    for write, field in [(found.write_proteins, "protein"), (found.write_nucleotides, "sequence")]:
        write(path)
        records = [text.splitlines() for text in f"\n{path.read_text('utf-8')}".split("\n>")[1:]]
        written = [(header.split()[0], "".join(lines)) for header, *lines in records]
        assert written == [(gene.id, getattr(gene, field)) for gene in found]


@pytest.mark.skipif(not shutil.which("gt"), reason="gt, of GenomeTools, is not installed")
@pytest.mark.parametrize("circular", [False, True])
def test_the_gff_is_valid(genes, pieces, circular, tmp_path):
    find_genes(pieces, model=genes.model, circular=circular).write_gff(path := tmp_path / "g.gff3")
    check = subprocess.run(["gt", "gff3validator", path], capture_output=True, text=True)
    assert (check.returncode, check.stderr) == (0, "")


def test_models_and_results_are_saved_and_pickled(genes, pieces, tmp_path):
    found = find_genes(pieces, model=genes.model)
    genes.model.save(path := tmp_path / "m.json")
    for model in [path, GeneModel.load(path), pickle.loads(pickle.dumps(genes.model))]:
        assert list(find_genes(pieces, model=model)) == list(found)
    assert list(pickle.loads(pickle.dumps(found))) == list(found)


def test_the_result_is_a_sequence_and_a_table(genes):
    assert genes[-2:] == [genes[len(genes) - 2], genes[-1]]
    assert list(genes.to_frame().itertuples(index=False, name=None)) == list(genes)
    nothing = find_genes("NNNN", model=genes.model).to_frame()
    assert (len(nothing), tuple(nothing.columns)) == (0, Gene._fields)


@pytest.mark.parametrize(
    ("genome", "options", "kind", "message"),
    [
        ("MKVLEENPQFIL", {}, ValueError, "proteins, not DNA"),
        ("ATGAAATAA", {}, ValueError, "pass model="),
        ({"a x": "AC", "a y": "GT"}, {}, ValueError, 'also named "a"; rename'),
        ([], {}, ValueError, "no data"),
        ("absent.fa", {}, FileNotFoundError, "absent.fa"),
        ([str(LAMBDA)], {}, TypeError, "give one path"),
        ([1, 2], {}, TypeError, "string of bases"),
        (None, {}, TypeError, "must be a path"),
        (LAMBDA, {"table": 1}, ValueError, "11 or 4"),
        (LAMBDA, {"model": 3}, TypeError, "model must be"),
        (LAMBDA, {"circular": "no"}, TypeError, "True or False"),
    ],
)
def test_errors_say_what_to_do(genome, options, kind, message):
    with pytest.raises(kind, match=message):
        find_genes(genome, **options)


def test_mycoplasma_needs_no_option():
    if "SPALIER_DATA" not in os.environ:
        pytest.skip("SPALIER_DATA is not set")
    path = Path(os.environ["SPALIER_DATA"], "dna", "mgenitalium_g37.fa.gz")
    found = find_genes(path)
    assert found.model.table == 4
    bases = "".join(gzip.decompress(path.read_bytes()).decode().splitlines()[1:])
    assert_spelled_from(found, {"L43967.2": bases})
