import json
import random
import re
import subprocess

import pytest
from scipy.stats import binomtest

from digitstream.corpus import Utterance, read_transcripts
from digitstream.errors import DataError
from digitstream.scoring.alignment import align
from digitstream.scoring.rules import NIST_COSTS
from digitstream.scoring.score import Counts, score
from tests.support import program, run


@pytest.mark.parametrize(
    ("said", "heard", "counts"),
    [
        ("Zavolám k vám zítra odpoledne", "Zavolám nám zítra od poledne", (2, 1, 2, 1)),
        ("1 2 3 4 5", "4 5 6 7 8", (2, 3, 0, 3)),
        ("a b", "", (0, 2, 0, 0)),
        ("", "a", (0, 0, 0, 1)),
    ],
)
def test_hresults_counts(said, heard, counts):
    assert Counts.of(align(said.split(), heard.split())) == counts


def test_ties_go_to_the_diagonal_then_to_deletion():
    assert align("ab", "c") == [("a", None), ("b", "c")]
    assert align("ab", "ba") == [(None, "b"), ("a", "a"), ("b", None)]


def test_nist_costs_agree_with_sclite(tmp_path):
    rng = random.Random(0)
    pairs = [[rng.choices("abcd", k=rng.randint(1, 9)) for _ in range(2)] for _ in range(3000)]
    for side, name in enumerate(("ref", "hyp")):
        (tmp_path / name).write_text(
            "".join(f"{' '.join(p[side])} (s_{n})\n" for n, p in enumerate(pairs))
        )
    command = [program("sctk"), *"sclite -r ref trn -h hyp trn -i spu_id -o pra stdout".split()]
    output = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    theirs = re.findall(r"id: \(s_(\d+)\)\nScores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", output)
    assert len(theirs) == len(pairs)
    for number, hits, substitutions, deletions, insertions in (map(int, row) for row in theirs):
        assert Counts.of(align(*pairs[number], NIST_COSTS)) == (
            hits,
            deletions,
            substitutions,
            insertions,
        )


def test_the_interval_is_wilsons_and_wider_when_errors_cluster():
    def interval(length, wrong):
        said = [Utterance(str(n), ("a",) * length, "") for n in range(400 // length)]
        return score(
            said, {str(n): ["b" if n < wrong else "a"] * length for n in range(len(said))}
        ).interval()

    for length, wrong in ((1, 20), (10, 2), (1, 0)):
        expected = binomtest(wrong, 400 // length).proportion_ci(method="wilson")
        assert interval(length, wrong) == pytest.approx(
            (100 * expected.low, 100 * expected.high), abs=0.01
        )


@pytest.fixture
def transcripts(tmp_path):
    (tmp_path / "ref.tsv").write_text(
        "id\tspeaker\ttext\nu1\tm\tsil ONE two three\nu2\tm\tone two\n"
        "u3\tf\ttwo zero\nu4\tf\tone\nu5\tf\tone\n"
    )
    (tmp_path / "rec.txt").write_text("u1 one three three one\nu2 one two\nu3 two oh\nu4\nu9 one\n")
    (tmp_path / "words").write_text("one w a n\ntwo\nthree\n")
    return tmp_path


def test_the_report_has_hresults_layout(transcripts):
    flags = (
        "--utterances --alignments --confusion --speakers --equivalent oh=zero --vocabulary words"
    )
    lines = run("score", "ref.tsv", "rec.txt", *flags.split(), cwd=transcripts).stdout.splitlines()
    assert lines[0] == "====================== HTK Results Analysis ======================="
    assert lines[4:9] == [
        "-------------------------- File Results ---------------------------",
        "u1:   66.67( 33.33)  [H=   2, D=  0, S=  1, I=  1, N=  3] OOV=0",
        "Aligned transcription: u1.lab vs u1.rec",
        " LAB: one two   three     ",
        " REC: one three three one ",
    ]
    assert "f:   50.00( 50.00)  [H=   2, D=  2, S=  0, I=  0, N=  4]" in lines
    overall = lines.index("------------------------ Overall Results --------------------------")
    assert lines[overall + 1 :] == [
        "SENT: %Correct=40.00 [H=2, S=3, N=5]",
        "WORD: %Corr=66.67, Acc=55.56 [H=6, D=2, S=1, I=1, N=9]",
        "------------------------ Confusion Matrix -------------------------",
        "       o   t   t   z ",
        "       n   h   w   e ",
        "       e   r   o   r ",
        "           e       o ",
        "           e          Del [ %c / %e]",
        " one   2   0   0   0    2",
        "thre   0   1   0   0    0",
        " two   0   1   2   0    0 [66.7/11.1]",
        "zero   0   0   0   1    0",
        "Ins    1   0   0   0",
        "===================================================================",
        lines[-6],
        "Out of vocabulary: 1 of 9 reference words.",
        "Counted as deletions: 1 missing and 1 empty hypotheses.",
        "Not scored: 1 hypotheses with no reference.",
        "Case, punctuation and the spelling of digits are ignored.",
        "Labels of silence, such as sil, sp and SENT-START, are dropped.",
    ]
    assert lines[-6].startswith("WER: 44.44% (95% interval")


def test_json_and_strict_rules(transcripts):
    flags = "--json", "--case-sensitive", "--keep-silence"
    result = json.loads(run("score", "ref.tsv", "rec.txt", *flags, cwd=transcripts).stdout)
    assert (result["words"], result["hits"], result["missing_hypotheses"]) == (10, 4, 1)


def mlf(**entries):
    return "#!MLF!#\n" + "".join(
        f'"{name}"\n' + "".join(f"{word}\n" for word in words.split()) + ".\n"
        for name, words in entries.items()
    )


def compared(folder, said, heard):
    (folder / "said").write_text(said)
    (folder / "heard").write_text(heard)
    return score(read_transcripts(folder / "said"), read_transcripts(folder / "heard"))


TWO_SPEAKERS = "path\ttext\nanna/test1.wav\ta\npetr/test1.wav\tb\n"


@pytest.mark.parametrize(
    ("said", "heard", "counts"),
    [
        (TWO_SPEAKERS, mlf(**{"*/home/petr/test1.rec": "b", "C:\\anna\\test1.rec": "a"}), (2,)),
        (TWO_SPEAKERS, "anna/test1.wav a\neva/test1.wav b", (1, 1)),
        ("path\ttext\nanna/test1.wav\ta", "petr/test1 b\nanna/test1 a", (1,)),
        (mlf(**{"*/t.lab": "a"}), mlf(**{"anna/t.rec": "a", "petr/t.rec": "b"}), (1, 0, 1)),
        (
            mlf(**{"*/one.*.lab": "one", "*/tw?.*": "two", "*/six.*.lab": "six"}),
            mlf(**{"x/one.1.rec": "one", "x/one.2.rec": "one", "two.1.rec": "two"}),
            (3,),
        ),
        (mlf(**{"*/t.lab": "a"}) + mlf(**{"*/t.lab": "b"}), "t a", (1,)),
        (*[mlf(**{"*/t.lab": "a"}) + mlf(**{"*/t.lab": "b"})] * 2, (2,)),
        ("a b c (s-1)\nd e f (s-2)", "d e f (s-2)\na x c (s-1)", (5, 0, 1)),
        ("*/s1 A B\nanna-2008/mfc/s2 C", mlf(**{"*/s1.rec": "a b", "*/s2.rec": "c"}), (3,)),
        ("u „Ano“, řekl.", "u ano řekl", (2,)),
        ("u Nemá dost sil na to", "u nemá dost na to", (4, 1)),
    ],
)
def test_names_and_layouts(tmp_path, said, heard, counts):
    assert compared(tmp_path, said, heard).total == Counts(*counts)


@pytest.mark.parametrize(
    ("heard", "cause"),
    [("test2 a", "no hypothesis has the name"), ("", "no hypothesis"), ("test1 a", "could be")],
)
def test_hypotheses_that_fit_no_reference_are_an_error(tmp_path, heard, cause):
    with pytest.raises(DataError, match=cause):
        compared(tmp_path, TWO_SPEAKERS, heard)


def test_numerals_are_scored_as_the_words_for_them(tmp_path):
    def hits(*arguments):
        return json.loads(run("score", *arguments, "--json", cwd=tmp_path).stdout)["hits"]

    (tmp_path / "said").write_text("a 5 8 0 1\nb 50\n")
    (tmp_path / "english").write_text("a five eight oh one\nb five zero")
    (tmp_path / "czech").write_text("a pět osm nula jedna\nb pět nula")
    assert hits("said", "english") == hits("english", "said") == 6
    digits = "nula,jedna,dva,tři,čtyři,pět,šest,sedm,osm,devět"
    assert hits("said", "czech", "--digits", digits) == 6
    assert "--digits" in run("score", "said", "czech", cwd=tmp_path, fails=True).stderr


def test_references_in_a_code_page_against_our_own_output(tmp_path):
    (tmp_path / "said").write_text("a PĚT šest", "cp1250")
    (tmp_path / "heard").write_text("a pět šest", "utf-8")
    command = "score", "said", "heard", "--text-encoding"
    assert "cp1250,utf-8" in run(*command, "cp1250", cwd=tmp_path, fails=True).stderr
    assert "Acc=100.00" in run(*command, "cp1250,utf-8", cwd=tmp_path).stdout
