import unicodedata

import pytest

from digitstream.corpus import read_corpus, read_transcripts
from digitstream.errors import DataError
from digitstream.lexicon import parse_lexicon

EXPECTED = [("a", ["čtyři", "pět"]), ("b", ["7"])]
MLF = '#!MLF!#\n"*/a.lab"\nsil\n\\304\\214TY\\305\\230I\nsp\nPĚT\n.\n\n"*/b.lab"\n"7"\n.\n'
TIMED_MLF = (
    '#!MLF!#\n"C:\\lab\\a.rec"\n0 10 SENT-START 1.5\n10 20 ČTYŘI -2.0\n'
    "20 30 PĚT -3.0\n///\n0 9 X\n.\n"
    '"b.rec"\n0 100000 s -1.0 "7"\n100000 200000 e -1.0\n.\n'
)
LAYOUTS = {
    "list.tsv": {"list.tsv": "path\ttext\nw/a.wav\tčtyři pět\n\nw/b.wav\t7\n"},
    "list.csv": {
        "list.csv": 'My corpus\n\nText , Path,id\n"Čtyři, pět.",w\\a.wav,a\n7,w\\b.wav,\n,,\n'
    },
    "semi.csv": {"semi.csv": "path;text\nw/a.wav;sil ČTYŘI sp pět\nw/b.wav;7"},
    "w": {"w/a.lab": "0 100 sil\n100 200 ČTYŘI\n200 300 pět\n", "w/b.txt": "7", "w/._a.wav": ""},
    "x.scp": {"x.scp": "C:\\lab\\w\\a.mfc\nw/b.wav w/b.mfc\n", "words.mlf": MLF},
    "y.scp": {"y.scp": "w\\a.fbank\nw\\b.fbank", "y.mlf": TIMED_MLF, "other.mlf": ""},
}
SAVINGS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "mac": lambda text: unicodedata.normalize("NFD", text).replace("\n", "\r"),
}


def write(folder, files, saving="plain"):
    for name, text in {"w/a.wav": "", "w/b.wav": "", **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(SAVINGS[saving](text).encode())


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_corpus(tmp_path, name, saving):
    write(tmp_path, LAYOUTS[name], saving)
    corpus = read_corpus(tmp_path / name)
    assert [(utterance.id, utterance.words) for utterance in corpus] == EXPECTED
    assert [utterance.audio for utterance in corpus] == [tmp_path / "w/a.wav", tmp_path / "w/b.wav"]


@pytest.mark.parametrize(
    "text", [MLF, TIMED_MLF, "a čtyři pět\n\nb 7", "id,text\na,čtyři pět\nb,7"]
)
def test_transcripts_without_audio(tmp_path, text):
    write(tmp_path, {"text": text}, "windows")
    assert [(entry.id, entry.words) for entry in read_transcripts(tmp_path / "text")] == EXPECTED


def test_a_folder_for_each_word(tmp_path):
    write(tmp_path, {"Čtyři/a.wav": "", "README.txt": "Notes"})
    found = [(utterance.id, utterance.words) for utterance in read_corpus(tmp_path)]
    assert found == [("w/a", ["w"]), ("b", ["w"]), ("Čtyři/a", ["čtyři"])]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "m.tsv",
            "path\ttext\nw/a.wav\tx\nw/c.wav\tx\nw/b.wav\t",
            r"m.tsv:3: no such audio.*m.tsv:4: .*empty",
        ),
        ("m.tsv", "file\twords\n", "m.tsv:1: expected a header"),
        ("m.tsv", "path\ttext\n", "no recordings"),
        ("m.csv", "path,text\nw/a.wav,one, two", "m.csv:2: 3 cells"),
        ("m.csv", 'path,text\nw/a.wav,"one\nw/b.wav,two', "m.csv:3: unexpected end"),
        (
            "m.csv",
            "id,path,text\nx,w/a.wav,one\nx,w/b.wav,two",
            "m.csv:3: 'x' is also at .*m.csv:2",
        ),
        ("m.scp", "w/a.wav", "m.scp:1: the transcript of a.wav is missing"),
    ],
)
def test_problems_come_with_their_line(tmp_path, name, text, cause):
    write(tmp_path, {name: text})
    with pytest.raises(DataError, match=cause):
        read_corpus(tmp_path / name)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'#!MLF!#\n"*/a.lab"\none\n"*/b.lab"\ntwo\n.', ":4: the entry before lacks"),
        (b"#!MLF!#\none\n.", ":2: expected a file name"),
        (b'#!MLF!#\n"*" -> "labels"', ":2: redirection"),
        ("a jedna\nb čtyři".encode("cp1250"), ":2: not UTF-8"),
    ],
)
def test_bad_transcripts(tmp_path, data, cause):
    (tmp_path / "t").write_bytes(data)
    with pytest.raises(DataError, match=cause):
        read_transcripts(tmp_path / "t")


def test_lexicon_layouts():
    text = (
        ";;; CMUdict\nREAD  R IY D\nread(2) R EH D # past\nPĚT [5] 0.5 p j e t\nSENT-END [] sil\n"
    )
    lexicon = parse_lexicon(text, "dict")
    assert lexicon.words["read"] == [("R", "IY", "D"), ("R", "EH", "D")]
    assert (lexicon.words["pět"], lexicon.silent) == ([("p", "j", "e", "t")], {"sent-end"})
    with pytest.raises(DataError, match="dict:2: expected a word and its phones"):
        parse_lexicon("a A\nlonely\n", "dict")
