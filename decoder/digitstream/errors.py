"""Every mistake that a user can make raises one of these, with a one-line message."""


class DigitstreamError(Exception):
    code = "error"
    """Names the kind of error on the wire."""


class OptionError(DigitstreamError, ValueError):
    code = "bad_option"


class AudioError(DigitstreamError, ValueError):
    code = "bad_audio"


class DamagedAudioError(AudioError):
    """Some of a file could be read, and some of its audio is missing."""


class GrammarError(DigitstreamError, ValueError):
    code = "bad_grammar"


class ModelError(DigitstreamError, ValueError):
    code = "bad_model"


class DataError(DigitstreamError, ValueError):
    """A corpus, transcript, lexicon or HTK file that cannot be used."""

    code = "bad_data"


class LimitError(DigitstreamError):
    code = "too_large"


class StreamClosedError(DigitstreamError):
    code = "closed"
