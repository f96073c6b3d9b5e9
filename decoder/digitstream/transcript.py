"""The utterances of a file, as one answer."""

from digitstream.events import Final, Status, Transcript, Word
from digitstream.timing import TimingSummary
from digitstream.words import UNKNOWN


def join_utterances(finals: list[Final], timing: TimingSummary) -> Transcript:
    """Digits are given only if every utterance matched, so that no number has a silent hole."""
    heard = [final for final in finals if final.words]
    matched = [final.status == "match" for final in heard]
    if not any(matched):
        status: Status = "no_match" if heard else "no_input"
        return Transcript(
            status=status, text="", digits="", utterances=heard or finals, timing=timing
        )
    return Transcript(
        status="match" if all(matched) else "incomplete",
        text=" ".join(final.text or UNKNOWN for final in heard),
        digits="".join(final.digits for final in heard) if all(matched) else "",
        utterances=heard,
        timing=timing,
    )


def timed_words(transcript: Transcript) -> list[Word]:
    """The words of `transcript.text`, with their times."""
    words = []
    for final in transcript.utterances if transcript.text else ():
        if final.status == "match":
            words += [word for word in final.words if word.word != UNKNOWN]
        else:
            words.append(Word(UNKNOWN, final.words[0].start, final.words[-1].end, None))
    return words
