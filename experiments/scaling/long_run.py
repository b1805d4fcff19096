"""Time and the driver's memory on a long run.

2,000 segments of WMT22 en-de from its 9 systems, and the same ten times over, with the `consensus`
preset on local Ray with two workers. Times are for the whole process. "Input" is what the sources
and candidates take as Python objects, which the driver holds from start to end.
"""

import tracemalloc
from argparse import Namespace

from experiments.corpora import Corpus
from experiments.measuring import run_module
from experiments.reporting import table, write_results
from ga_mt.formats.detection import InputFile
from ga_mt.formats.inputs import read_input
from ga_mt.languages import LanguagePair


def measure(arguments: Namespace) -> None:
    work, rows = arguments.work / "long-run", []
    for repeats in (1, 10):
        corpus = Corpus(arguments.data / "wmt22-en-de", "en-de", tuple(range(2000)) * repeats)
        cost = run_module("ga_mt", *corpus.translate_command(work), "--workers", 2, "--overwrite")
        source, *systems = (str(work / p.name) for p in (corpus.source_file, *corpus.system_files))
        languages = LanguagePair.parse("en-de")
        tracemalloc.start()
        segments = read_input(InputFile(source), languages, list(map(InputFile, systems))).segments
        held = tracemalloc.get_traced_memory()[0] / 1e6
        tracemalloc.stop()
        rows.append((len(segments), cost.seconds, cost.peak_megabytes, held))
    write_results(
        __file__, __doc__, table(["segments", "seconds", "driver's peak MB", "input MB"], rows, 1)
    )
