import json
import math
import re

import numpy as np
import pytest

from benchmarks.encoding import encode
from digitstream import Recognizer
from digitstream.audio.files import read_audio
from digitstream.errors import AudioError, DigitstreamError
from digitstream.features.filterbank import log_mel
from digitstream.features.front_end import extract_features
from digitstream.htk.files import HtkFiles
from digitstream.htk.importer import import_htk
from tests.decoder import reference
from tests.support import finals, hear, run, sample

FILES = {
    "config": "# coding\nHPARM: TARGETKIND = FBANK_E\nNUMCHANS = 2\n"
    "WINDOWSIZE = 250000.0\nENORMALISE = F\n",
    "macros": """~o <STREAMINFO> 1 3 <VECSIZE> 3<NULLD><FBANK_E><DIAGC>
        ~v "wide" <VARIANCE> 3 4 4 9
        ~u low <Mean> 3 5 5 8
        ~m "loud" <MEAN> 3 12 12 20 ~v "wide" <GCONST> 1.0e+000
        ~s "hush" ~u low ~v wide
        ~t "one" <TRANSP> 3 0 1 0  0 0.75 0.25  0 0 0""",
    "hmmdefs": """~h "sil" <BEGINHMM><NUMSTATES> 3<STATE> 2 ~s "hush" ~t "one"<ENDHMM>
        ~h "sp" <BEGINHMM><NUMSTATES> 3<STATE> 2 ~s "hush" <TRANSP> 3 0 .3 .7 0 .6 .4 0 0 0 <ENDHMM>
        ~h "a" <BeginHMM> <NumStates> 3 <State> 2 <NumMixes> 3
            <Mixture> 1 0.4 ~m "loud"
            <Mixture> 3 0.6 <Mean> 3 10 13 17 <Variance> 3 2 2 5
            ~t "one" <EndHMM>
        ~h "b" <BEGINHMM><NUMSTATES> 3<STATE> 2 <MEAN> 3 9 8 15 ~v wide ~t one <ENDHMM>""",
    "dict": "AB a b sp\nBA b a sp\nSENT-START [] sil\n",
}


def imported(folder, **edits):
    for name, text in FILES.items():
        (folder / name).write_text(text.replace(*edits[name]) if name in edits else text)
    return import_htk(folder, HtkFiles(), word_penalty=5)


def test_macros_mixtures_and_tee_models(tmp_path):
    model = imported(tmp_path)
    assert model.mixtures.sizes.tolist() == [1, 2, 1]
    assert model.mixtures.variances.tolist() == [[4, 4, 9], [4, 4, 9], [2, 2, 5], [4, 4, 9]]
    assert (model.words, model.hmms["sp"].states) == (["ab", "ba"], model.hmms["sil"].states)

    # The same network with every model on an arc of its own, and sp's skip as a second arc.
    hmms, arcs = model.hmms, []
    for middle, word in ((1, "ab"), (2, "ba")):
        arcs += [(source, middle, hmms[word[0]], -5, word) for source in (0, 3)]
        arcs += [
            (middle, 4, hmms[word[1]], 0, None),
            (middle, 3, hmms[word[1]], math.log(0.7), None),
        ]
    arcs += [
        (4, 3, hmms["sp"], 0, None),
        (0, 0, hmms["sil"], 0, None),
        (3, 3, hmms["sil"], 0, None),
    ]
    features = log_mel(model.front_end.filterbank, sample("pin"), 16_000)
    score, words = reference.viterbi(
        arcs, [-1e9] * 3 + [0, -1e9], reference.emissions(model.mixtures, features)
    )
    (final,) = finals(hear(Recognizer(model), sample("pin")))
    assert (final.text.split(), final.confidence) == ([word for word, _, _ in words], None)
    assert final.score == pytest.approx(score, abs=0.02)


def test_energy_is_that_of_the_raw_frame(tmp_path):
    energies = log_mel(imported(tmp_path).front_end.filterbank, sample("pin"), 16_000)[:, -1]
    assert energies[50] == pytest.approx(
        np.log(np.sum(sample("pin")[8000:8400].astype(float) ** 2))
    )


def test_audio_without_the_models_frequencies_is_refused(tmp_path):
    with pytest.raises(AudioError, match="needs audio of 16000 Hz"):
        Recognizer(imported(tmp_path)).transcribe(encode(sample("pin"), rate=8000))


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"macros": ("FBANK_E", "PLP_0")}, "PLP_0 is not supported"),
        ({"macros": ("FBANK_E", "MFCC_0_Z")}, "MFCC_0_Z is not supported"),
        ({"macros": ("DIAGC", "FULLC")}, "macros:1: .*FULLC"),
        ({"config": ("= F\n", "= T\n")}, "ENORMALISE"),
        ({"config": ("= 2\n", "= two\n")}, "config:3"),
        ({"config": ("= 2\n", "= 7\n")}, "dimensions"),
        ({"hmmdefs": ('~m "loud"', '~m "soft"')}, "hmmdefs:4: .*soft"),
        ({"hmmdefs": ("~t one <ENDHMM>", "")}, "end of the file"),
        ({"dict": ("BA b a", "BA b c")}, "'ba' needs the missing HMM"),
    ],
)
def test_what_is_not_covered_is_refused_by_name(tmp_path, edits, cause):
    with pytest.raises(DigitstreamError, match=cause):
        imported(tmp_path, **edits)


@pytest.mark.parametrize(("kind", "suffix"), [("fbank", ".fbank"), ("mfcc", ".mfc")])
def test_features_match_hcopy(htk_sample, kind, suffix):
    design = import_htk(htk_sample / kind, HtkFiles(dictionary=htk_sample / "fbank/dict")).front_end
    wavs = list(htk_sample.glob("audio/*.wav"))
    assert len(wavs) == 10
    for wav in wavs:
        theirs = np.fromfile(wav.with_suffix(suffix), ">f4", offset=12).reshape(
            -1, design.dimensions
        )
        ours = extract_features(design, *read_audio(wav))[:, : design.dimensions]
        np.testing.assert_allclose(ours, theirs, atol=0.01, rtol=0)


def test_words_boundaries_and_scores_match_hvite(htk_sample, tmp_path):
    done = run(
        "model",
        "import-htk",
        htk_sample / "fbank",
        "--out",
        tmp_path / "m.npz",
        "--word-penalty",
        70,
    )
    assert "Default grammar: an HTK word network" in done.stderr
    wavs = sorted(htk_sample.glob("audio/*.wav"))
    results = run(
        "transcribe", *wavs, "--model", tmp_path / "m.npz", "--format", "json"
    ).stdout.splitlines()
    entries = (htk_sample / "fbank/recout.mlf").read_text().split(".rec")[1:]
    for line, entry in zip(results, entries, strict=True):
        (final,), rows = (
            json.loads(line)["utterances"],
            re.findall(r"(\d+) (\d+) (\S+) (\S+)", entry),
        )
        (word,), (start, end, name, _) = final["words"], rows[1]
        assert (word["word"], word["start"], word["end"]) == (
            name.lower(),
            int(start) / 1e7,
            int(end) / 1e7,
        )
        assert final["score"] == pytest.approx(sum(float(row[3]) for row in rows), abs=0.1)


def test_an_imported_model_runs_live_with_any_grammar(htk_sample):
    recognizer = Recognizer(import_htk(htk_sample / "fbank", HtkFiles(), word_penalty=70))
    clips = [read_audio(htk_sample / f"audio/c{n}_p0000_s04.wav")[0].astype("<i2") for n in (0, 1)]
    assert [
        f.text for f in finals(hear(recognizer, np.concatenate(clips), complete_timeout=0.4))
    ] == ["nula", "jedna"]
    assert recognizer.transcribe(encode(np.concatenate(clips)), grammar="loop").text == "nula jedna"
