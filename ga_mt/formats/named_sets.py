"""The test sets that sacrebleu knows by name and downloads."""

import difflib
import logging
from logging.handlers import BufferingHandler

from ga_mt.errors import GaMtError, InputError, first_line
from ga_mt.formats.detection import InputFile
from ga_mt.languages import LanguagePair


def fetch_test_set(name: str, languages: LanguagePair) -> tuple[InputFile, list[InputFile]]:
    """The source and the references, from sacrebleu's folder if it has them already."""
    from sacrebleu.dataset import DATASETS
    from sacrebleu.utils import SACREBLEU_DIR

    if name not in DATASETS:
        close = difflib.get_close_matches(name.lower(), DATASETS, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "sacrebleu --list names them"
        raise InputError(f"unknown test set {name!r}; {hint}")
    test_set, pair = DATASETS[name], str(languages)
    if pair not in test_set.langpairs:
        pairs = ", ".join(sorted(test_set.langpairs))
        raise InputError(f"test set {name} has no {pair}; it has {pairs}")
    # On some faults sacrebleu logs the cause and exits.
    log, logged = logging.getLogger("sacrebleu"), BufferingHandler(capacity=100)
    logged.setLevel(logging.ERROR)
    log.addHandler(logged)
    try:
        source, references = test_set.get_source_file(pair), test_set.get_reference_files(pair)
    except (Exception, SystemExit) as error:
        cause = logged.buffer[0].getMessage() if logged.buffer else first_line(error)
        raise GaMtError(
            f"cannot fetch test set {name} ({cause}); check the network, delete any partial "
            f"download in {SACREBLEU_DIR}, or give the files with -s and -r"
        ) from error
    finally:
        log.removeHandler(logged)
    return InputFile(source, "plain"), [InputFile(path, "plain") for path in references]
