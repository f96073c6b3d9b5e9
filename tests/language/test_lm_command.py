import gzip

import pytest

from digitstream.cli.lm import lm
from digitstream.errors import DigitstreamError
from digitstream.language.arpa_reader import read_arpa
from digitstream.language.text import number_words
from tests.support import run

CLEAN = "přidej čaj\nit's चाय\nčaj přidej čaj\n"


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(CLEAN, "utf-8")
    return tmp_path / "text.txt"


def test_from_text_to_a_model_and_its_perplexity(tmp_path, text):
    (tmp_path / "test.txt").write_text("Čaj, please.\n", "utf-8")
    (tmp_path / "dict").write_text("ČAJ ch a j\n", "utf-8")
    options = "--out m.arpa.gz --order 2 --max-words 2 --held-out test.txt --lexicon dict"
    done = run("lm", text, *options.split(), cwd=tmp_path, encoding="utf-8")
    model = read_arpa(tmp_path / "m.arpa.gz")
    assert (model.order, list(model.numbers)) == (2, ["<unk>", "<s>", "</s>", "přidej", "čaj"])
    perplexity = model.perplexity(number_words([["čaj", "please"]])).value
    assert f"Perplexity {perplexity:.2f} on 2 words, leaving out 1 " in done.stdout
    assert "1 of 2 words have no pronunciation, such as přidej" in done.stdout
    assert "Read 7 words in 3 sentences" in done.stderr


@pytest.mark.parametrize(
    ("name", "data", "encoding"),
    [
        ("a.txt", ("\ufeff" + CLEAN.replace("\n", " \r\n\r\n")).encode(), "utf-8"),
        ("a.txt", CLEAN.replace("č", "c\u030c").replace(" ", "\xa0").encode(), "utf-8"),
        ("a.txt", "„Přidej (čaj)!“\nIt\u2019s — चाय।\n<s> ČAJ, přidej čaj </s>".encode(), "utf-8"),
        ("a.txt", CLEAN.encode("utf-16"), "utf-16"),
        ("a.txt.gz", gzip.compress(CLEAN.encode()), "utf-8"),
    ],
    ids=range(5),
)
def test_text_as_people_save_it_gives_the_same_model(tmp_path, text, name, data, encoding):
    (tmp_path / name).write_bytes(data)
    lm([text], out=tmp_path / "clean.arpa")
    lm([tmp_path / name], out=tmp_path / "m.arpa", text_encoding=encoding)
    assert (tmp_path / "m.arpa").read_bytes() == (tmp_path / "clean.arpa").read_bytes()


def test_exact_keeps_case_and_punctuation(tmp_path, text):
    text.write_text("<S> Yes , yes <UNK> </S>")
    lm([text], out=tmp_path / "m.arpa", exact=True)
    assert list(read_arpa(tmp_path / "m.arpa").numbers)[3:] == [",", "Yes", "yes"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b" \n...\n", {}, "no words"),
        (b"a\n\xe8aj", {}, "text.txt:2: not UTF-8"),
        (b"%PDF-1.4", {}, "this is a PDF"),
        (b"a", {"min_counts": "two"}, "whole numbers"),
        (b"a", {"min_counts": "2,1"}, "must not fall"),
        (b"a", {"min_counts": "1,1,2"}, "each order from 2 to 3"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_old_model(tmp_path, text, data, options, message):
    text.write_bytes(data)
    (tmp_path / "m.arpa").write_text("old")
    with pytest.raises(DigitstreamError, match=message):
        lm([text], out=tmp_path / "m.arpa", **options)
    assert (tmp_path / "m.arpa").read_text() == "old"


def test_the_text_is_never_overwritten(text):
    with pytest.raises(DigitstreamError, match="also an input"):
        lm([text], out=text)
    assert text.read_text("utf-8") == CLEAN
