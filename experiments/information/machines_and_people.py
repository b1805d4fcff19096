"""Do machines follow their source's uniformity more closely than people do?

The test of `ga-mt compare` on all of WMT24's literary en-de texts: GPT-4 and ONLINE-B against
references A and B. SmolLM2-135M reads each paragraph alone. The gap is the mean distance from the
source's value, and the standardised gap is the same once each text is scaled by its own mean and
deviation, which leaves a correlation as it is. Intervals leave out one document at a time, and no
p is corrected for the number of tests. The eight documents are two parts each of four stories.

**These texts do not confirm the paper's claim.** On its three measures, LV, CV and GV, no
difference is significant, before or after standardising. For CV, the interval excludes a lead as
large as the paper's on books (0.08 and 0.09), but only just; for LV and GV it is too wide to say.
Two of the 18 tests have p below 0.05. They point in opposite directions, and neither survives a
Bonferroni correction. The model knows little German, which may hide a difference.
"""

from argparse import Namespace

import ga_mt
from experiments.reporting import table, write_results
from ga_mt.analysis.closeness import TEST_HEADERS, shown_tests
from ga_mt.analysis.comparison import ProfiledText, compare_texts, shown_correlation
from ga_mt.information.uniformity import MEASURES, unigram_surprisals
from ga_mt.languages import Language
from ga_mt.runner.run_folder import RunFolder
from ga_mt.text.decoding import read_lines

MODEL = "HuggingFaceTB/SmolLM2-135M"
PEOPLE = ("refA.de", "refB.de")
MACHINES = ("mt.GPT-4.de", "mt.ONLINE-B.de")
SHOWN = ("lv", "cv", "gv")


def profiled(name: str, arguments: Namespace) -> ProfiledText:
    books, run = (
        arguments.data / "literary" / "wmt24-en-de",
        arguments.work / "machines_and_people" / name,
    )
    ga_mt.surprisal(
        read_lines(books / name),
        name[-2:],
        documents=read_lines(books / "docs.txt"),
        settings=ga_mt.load_settings(lm=MODEL, ray="off"),
        run_dir=run,
        progress=True,
    )
    return ProfiledText(RunFolder.read(run))


def bits_per_word(name: str, text: ProfiledText) -> list[float]:
    words = [word for profile in text.profiles for word in profile.words]
    by_frequency = unigram_surprisals(words, Language.parse(name[-2:])) or []
    by_model = [bits for profile in text.profiles for bits in profile.bits]
    return [sum(by_model) / len(words), sum(by_frequency) / len(words)]


def measure(arguments: Namespace) -> None:
    texts = {name: profiled(name, arguments) for name in ("source.en", *PEOPLE, *MACHINES)}
    bits = [(name, *bits_per_word(name, text)) for name, text in texts.items()]
    source = texts.pop("source.en")
    machines, people = ({name: texts[name] for name in side} for side in (MACHINES, PEOPLE))
    compared = compare_texts(source, machines, people)
    correlations = [
        (name, *(shown_correlation(found["by_segment"][m]["correlation"]) for m in SHOWN))
        for name, found in compared["translations"].items()
    ]
    write_results(
        __file__,
        __doc__,
        f"### {len(source.lines)} paragraphs of {len(source.documents)} documents",
        table(
            TEST_HEADERS, shown_tests(compared["machines_against_people"]["by_segment"], MEASURES)
        ),
        table(["r with the source", *SHOWN], correlations),
        table(["bits a word", "by the model", "by word frequencies"], bits, digits=1),
    )
