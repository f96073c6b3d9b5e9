"""`digitstream score`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from digitstream.cli.arguments import JsonFlag
from digitstream.corpus import read_transcripts
from digitstream.errors import OptionError
from digitstream.events import as_json
from digitstream.scoring.report import Sections, as_data, report
from digitstream.scoring.rules import HTK_COSTS, NIST_COSTS, Rules
from digitstream.textfile import read_text

SectionFlags = Annotated[Sections, Parameter(name="*", group="Report", negative=())]


@dataclass(frozen=True)
class Scoring:
    equivalent: tuple[str, ...] = ()
    """`oh=zero` scores the first label as the second; `um=` drops it."""
    nist: bool = False
    """Align with NIST's costs, 4/3/3, in place of HTK's 10/7/7."""
    case_sensitive: bool = False
    """Tell upper case from lower."""
    keep_silence: bool = False
    """Score sil, sp, SENT-START and SENT-END as words."""

    def rules(self) -> Rules:
        if bad := [pair for pair in self.equivalent if "=" not in pair[1:]]:
            raise OptionError(f"--equivalent takes LABEL=LABEL, not {bad[0]!r}")
        equivalents = dict(pair.rsplit("=", 1) for pair in self.equivalent)
        costs = NIST_COSTS if self.nist else HTK_COSTS
        return Rules(costs, self.case_sensitive, self.keep_silence, equivalents)


ScoringFlags = Annotated[Scoring, Parameter(name="*", group="Scoring", negative=())]


def score(
    reference: Path,
    hypothesis: Path,
    /,
    *,
    vocabulary: Path | None = None,
    as_json_: JsonFlag = False,
    scoring: ScoringFlags = Scoring(),
    sections: SectionFlags = Sections(),
) -> None:
    """Compare transcripts, as HResults does.

    Parameters
    ----------
    reference
        An MLF, a folder of labels, Kaldi's text or a manifest.
    hypothesis
        Any of the same.
    vocabulary
        A word list or lexicon: count the reference words that are not in it.
    """
    from digitstream.scoring.score import score as compare

    lines = map(str.split, read_text(vocabulary).splitlines()) if vocabulary else None
    words = None if lines is None else [fields[0] for fields in lines if fields]
    hypotheses = {entry.id: entry.labels for entry in read_transcripts(hypothesis)}
    rules = scoring.rules()
    result = compare(read_transcripts(reference), hypotheses, rules, words)
    if as_json_:
        print(as_json(as_data(result, sections)))
    else:
        print("\n".join(report(result, rules, sections, str(reference), str(hypothesis))))
