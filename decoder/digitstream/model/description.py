"""A model in a few lines."""

from digitstream.model.file import FORMAT
from digitstream.model.model import Model

_MOST_WORDS_SHOWN = 30


def describe(model: Model) -> dict[str, object]:
    header, design, words = model.header, model.front_end, model.words
    bank, rejection = design.filterbank, header.rejection
    look_ahead = f"look-ahead {design.look_ahead_seconds * 1000:g} ms"
    more = len(words) - _MOST_WORDS_SHOWN
    return {
        "name": header.name,
        "format": FORMAT,
        "words": " ".join(words[:_MOST_WORDS_SHOWN])
        + f" and {more} more" * (more > 0)
        + ", and any word in CMUdict" * bool(header.dictionary),
        "digits": " ".join(f"{word}={digit}" for word, digit in header.digit_words.items())
        or "none",
        "grammar": "an HTK word network" if "\n" in header.grammar else header.grammar,
        "features": (
            f"{design.dimensions} every {design.frame_seconds * 1000:g} ms,"
            f" from {bank.channels} mel channels at {bank.low_hz:g} to {bank.high_hz:g} Hz;"
            f" {'whole files only' if design.whole_file else look_ahead}"
        ),
        "hmms": len(model.hmms),
        "triphones": model.triphones is not None,
        "states": len(model.mixtures),
        "gaussians": len(model.mixtures.weights),
        "search": f"beam {header.beam:g}, word penalty {header.word_penalty:g}",
        "rejection": (
            f"below a confidence of {rejection.min_confidence:g}"
            if rejection
            else "none: this model does not reject, and its confidence is null"
        ),
        "provenance": ", ".join(f"{name}: {value}" for name, value in header.provenance.items()),
    }
