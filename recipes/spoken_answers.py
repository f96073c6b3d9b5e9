"""Synthesise the answers that the tests listen to: `python -m recipes.spoken_answers`."""

from pathlib import Path

from recipes.samples import synthesise

FOLDER = Path(__file__).parents[1] / "tests" / "fixtures" / "answers"
SENTENCES = {
    "negated": "that is not correct.",
    "forbidden": "do not close my account.",
    "unsure": "i'm not sure.",
    "wrapped": "um, it's seven, three, five, nine, please.",
    "lettered": "J, seven, three, five, nine.",
    "opened": "it's seventy three.",
    "decimal": "seven point three.",
    "amount": "seventy three dollars and twenty five cents.",
    "date": "October twelfth, nineteen eighty four.",
}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, sentence in SENTENCES.items():
        synthesise(sentence, FOLDER / f"{name}.wav", 8_000)
