"""An HTK model directory as a model of ours."""

from pathlib import Path

from digitstream.errors import DataError, GrammarError
from digitstream.grammar.compiler import GrammarKey, compile_grammar
from digitstream.htk.config import read_front_end
from digitstream.htk.definitions import Definitions
from digitstream.htk.files import HtkFiles
from digitstream.htk.strings import split_strings
from digitstream.lexicon import Lexicon, parse_lexicon
from digitstream.model.header import Header
from digitstream.model.mixtures import Mixtures
from digitstream.model.model import Model
from digitstream.model.validation import validate
from digitstream.textfile import read_text

_BEAM = 1000.0
"""HVite does not prune by default, and its models' scores are far apart."""


def import_htk(
    folder: Path, files: HtkFiles, sample_rate: int | None = None, word_penalty: float = 0.0
) -> Model:
    def find(*names: str) -> Path | None:
        return next(filter(Path.is_file, (folder / name for name in names)), None)

    definitions = Definitions()
    for path in files.hmmdefs or filter(None, [find("macros"), folder / "hmmdefs"]):
        definitions.read(path)
    if not definitions.hmms or not definitions.kind:
        raise DataError(f"{folder}: the definitions lack HMMs or a feature kind such as <MFCC_0>")

    physical = {name: name for name in definitions.hmms}
    if tiedlist := files.tiedlist or find("tiedlist"):
        rows = map(split_strings, read_text(tiedlist).splitlines())
        physical |= {row[0]: row[-1] for row in rows if row and row[-1] in definitions.hmms}
    dictionary = files.dictionary or find("dict")
    entries = read_text(dictionary) if dictionary else "\n".join(f"{n} {n}" for n in physical)
    lexicon = parse_lexicon(entries, str(dictionary))
    wordnet = files.wordnet or find("wordnet", "wdnet")

    design = read_front_end(files.config or folder / "config", definitions.kind, sample_rate)
    header = Header(
        name=folder.resolve().name,
        grammar=read_text(wordnet) if wordnet else "loop",
        lexicon=_in_physical_hmms(lexicon, physical, dictionary),
        silence=next((name for name in definitions.hmms if name.lower() == "sil"), None),
        silent_words=tuple(sorted(lexicon.silent)),
        min_sample_rate=round(2 * design.filterbank.high_hz),
        beam=_BEAM,
        word_penalty=word_penalty,
        provenance={"imported_from": "HTK", "kind": definitions.kind},
    )
    model = Model(header, design, Mixtures.joined(definitions.states), definitions.hmms)
    validate(model)
    try:
        compile_grammar(model, GrammarKey(header.grammar, (), rejecting=False))
    except GrammarError as error:
        raise DataError(f"{wordnet or dictionary}: {error}") from None
    return model


def _in_physical_hmms(
    lexicon: Lexicon, physical: dict[str, str], source: Path | None
) -> dict[str, list[tuple[str, ...]]]:
    """Word-internal triphones where the model has them, as HVite expands them."""

    def resolve(word: str, phones: tuple[str, ...]) -> tuple[str, ...]:
        row = ["", *("" if phone in ("sil", "sp") else phone for phone in phones), ""]
        names = []
        for left, phone, right in zip(row, phones, row[2:], strict=False):
            in_context = f"{left}-{phone}+{right}".strip("-+")
            if not (name := physical.get(in_context) or physical.get(phone)):
                raise DataError(f"{source}: {word!r:.40} needs the missing HMM {in_context!r:.40}")
            names.append(name)
        return tuple(names)

    return {word: [resolve(word, p) for p in variants] for word, variants in lexicon.words.items()}
