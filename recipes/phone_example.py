"""Synthesise the example's prompts and test caller: `python -m recipes.phone_example`."""

from pathlib import Path

from recipes.samples import synthesise

RATE = 8000
RECORDINGS = {
    "examples/prompts": {
        "menu": "Say payment, or operator.",
        "pin": "Say or key in your four digit pin.",
        "amount": "How much would you like to pay?",
        "confirm": "Shall I make this payment?",
        "paid": "Thank you. Goodbye.",
        "operator": "Please hold the line.",
        "no_match": "Sorry, I did not understand.",
        "no_input": "Sorry, I did not hear you.",
    },
    "tests/fixtures/caller": {"payment": "payment."},
}


def main() -> None:
    for folder, sentences in RECORDINGS.items():
        for name, sentence in sentences.items():
            synthesise(sentence, Path(folder, f"{name}.wav"), RATE)


if __name__ == "__main__":
    main()
