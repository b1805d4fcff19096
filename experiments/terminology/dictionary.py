"""What a real dictionary does.

500 segments spread over WMT22 en-de, with 25 candidates each from t5-small, under the `light`
preset, with and without FreeDict's English-German dictionary and Hunspell's German one (Debian's
`dict-freedict-eng-deu` and `hunspell-de-de`). The rules were developed on WMT21.

An untranslated word is one in lower case in the source that the output without the dictionary
repeats, that the dictionary has an entry for, and that neither Hunspell nor a reference has. It is
fixed if the output with the dictionary no longer has it. A new word is one that no candidate of its
segment has.
"""

import re
from argparse import Namespace

from spylls.hunspell import Dictionary

import ga_mt
from experiments.corpora import Corpus
from experiments.reporting import table, write_results
from experiments.samples import t5_candidates
from ga_mt.dictionaries.lookup import Lexicon
from ga_mt.languages import LanguagePair


def words(*texts: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts).casefold()))


def measure(arguments: Namespace) -> None:
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 500)
    candidates = t5_candidates(corpus.sources, arguments.work)
    files = {"dictionary": arguments.freedict, "wordlist": arguments.hunspell}
    without, run = (
        ga_mt.translate(
            corpus.sources,
            corpus.languages,
            candidates=candidates,
            settings=ga_mt.load_settings("light", held_out=(), lm=None, **options),
            run_dir=arguments.work / f"dictionary-{bool(options)}.run",
            progress=True,
        )
        for options in ({}, files)
    )
    settings = ga_mt.Settings(dictionary=(str(arguments.freedict),))
    lexicon = Lexicon(LanguagePair.parse("en-de"), len(candidates), settings)
    german = Dictionary.from_files(str(arguments.hunspell.with_suffix("")))
    untranslated = fixed = new = right = 0
    for before, after, pool, references in zip(
        without.results, run.results, candidates, corpus.references, strict=True
    ):
        covered = {m.source for m in lexicon.matches(before.index, before.source)}
        copied = (covered & words(before.output)) - words(*references)
        copied = {w for w in copied if not (german.lookup(w) or german.lookup(w.capitalize()))}
        untranslated += len(copied)
        fixed += len(copied - words(after.output))
        added = words(after.output) - words(*(candidate.text for candidate in pool))
        new, right = new + len(added), right + len(added & words(*references))
    rows = [("without", *corpus.judge(without.outputs)), ("with", *corpus.judge(run.outputs))]
    causes = ", ".join(f"{count} {cause}" for cause, count in run.summary["fixed_words"].items())
    write_results(
        __file__,
        __doc__,
        table(["dictionary", "BLEU", "chrF"], rows),
        f"ga-mt replaced these words: {causes}. It fixed {fixed} of {untranslated} untranslated "
        f"words. Of {new} new words, {right} are in a reference.",
    )
