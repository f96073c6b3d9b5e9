"""`digitstream train`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.types import NonNegativeInt
from cyclopts.validators import Number

from digitstream.cli.arguments import TextEncoding, note
from digitstream.corpus import read_corpus
from digitstream.errors import OptionError
from digitstream.htk.dictionary import read_dictionary
from digitstream.textfile import UTF_8


def train(
    corpus: Path,
    /,
    *,
    out: Path,
    mixtures: Annotated[int, Parameter(validator=Number(gte=1, lte=256))] = 8,
    mlf: Path | None = None,
    lexicon: Path | None = None,
    triphones: NonNegativeInt = 0,
    digits: str = "",
    keep_stages: Annotated[bool, Parameter(negative=())] = False,
    augment: bool = True,
    discriminative: bool = True,
    adapt: Path | None = None,
    seed: NonNegativeInt = 0,
    text_encoding: TextEncoding = UTF_8,
) -> None:
    """Train a model, or adapt one.

    Parameters
    ----------
    corpus
        A manifest, a folder or a list of files.
    out
        The model file to write.
    mixtures
        Gaussians in each state.
    mlf
        The transcripts for a list or folder.
    lexicon
        Pronunciations. With them words are made of 3-state phones; without, each has its own HMM.
    triphones
        Make the phones depend on their neighbours, with at most this many tied states.
    digits
        The ten words for 0 to 9, between commas. They give the model the `digits` grammars.
    keep_stages
        Also save the models with 1, 2, 4, ... mixtures, as OUT-1.npz and so on.
    augment
        Add joined and distorted copies of the recordings, and learn an LDA projection.
    discriminative
        Finish with maximum mutual information.
    adapt
        Adapt this model to the corpus, in place of training afresh; `english` is the bundled one.
    """
    from digitstream.compiled.kernel import announce_compiling
    from digitstream.model.file import load_model, save_model
    from digitstream.training import adaptation, trainer
    from digitstream.training.examples import load_clips

    if not out.parent.is_dir() or out.is_dir():
        raise OptionError(f"--out takes a file in a folder that exists, not {out}")
    if adapt and (lexicon or triphones or digits or keep_stages):
        raise OptionError("--adapt keeps the model's words, phones and mixtures as they are")
    utterances = read_corpus(corpus, mlf, text_encoding)
    with announce_compiling():
        if adapt:
            original = load_model(None if str(adapt) == "english" else adapt)
            save_model(
                adaptation.adapt(original, utterances, note, discriminative).with_header(
                    name=out.stem
                ),
                out,
            )
        else:
            recipe = trainer.Recipe(
                name=out.stem,
                mixtures=mixtures,
                lexicon=read_dictionary(lexicon, text_encoding) if lexicon else None,
                tied_states=triphones,
                digits=digits.replace(",", " ").split(),
                augment=augment,
                discriminative=discriminative,
                every_stage=keep_stages,
                seed=seed,
            )
            note(f"Reading {len(utterances)} recordings")
            for count, model in trainer.train(load_clips(utterances), recipe, note):
                if keep_stages:
                    save_model(model, out.with_stem(f"{out.stem}-{count}"))
            save_model(model, out)
    note(f"Wrote {out}")
