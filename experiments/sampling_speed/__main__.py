"""Sampling against `generate()` and CTranslate2.

google-t5/t5-small draws 20 samples for each of 16 sentences spread over WMT22 en-de. The methods
take turns on each sentence, after a warm-up. `generate()` and ga-mt use epsilon sampling at 0.02.
CTranslate2 has none, so it draws from the 10 likeliest tokens; its rows need
`pip install ctranslate2`, and are left out on a GPU.
"""

import tempfile
from collections.abc import Callable
from functools import partial

import torch
import transformers

from experiments.corpora import Corpus
from experiments.measuring import best_time
from experiments.reporting import parser_for, table, write_results
from experiments.samples import MODEL
from ga_mt import Settings
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader

SAMPLES = 20
PREFIX = "translate English to German: "
Method = Callable[[str], object]


def with_generate(device: torch.device) -> Method:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL).to(device)

    def sample(source: str) -> object:
        ids = tokenizer(PREFIX + source, return_tensors="pt").input_ids.to(device)
        options = {"do_sample": True, "epsilon_cutoff": 0.02, "top_k": 0}
        limit = 32 + 3 * ids.shape[1]
        drawn = network.generate(ids, num_return_sequences=SAMPLES, max_new_tokens=limit, **options)
        return tokenizer.batch_decode(drawn, skip_special_tokens=True)

    return sample


def with_ctranslate2(precision: str) -> Method:
    import ctranslate2

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(MODEL).convert(folder, force=True)
        threads = torch.get_num_threads()
        translator = ctranslate2.Translator(folder, compute_type=precision, intra_threads=threads)

    def sample(source: str) -> object:
        tokens = tokenizer.convert_ids_to_tokens(tokenizer(PREFIX + source).input_ids)
        options = {"beam_size": 1, "sampling_topk": 10, "num_hypotheses": SAMPLES}
        return translator.translate_batch(
            [tokens], max_decoding_length=32 + 3 * len(tokens), **options
        )

    return sample


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    sources = Corpus.open(arguments.data, "wmt22-en-de", 16).sources
    settings = Settings(strategy="epsilon", n=SAMPLES)
    loader = ModelLoader(LanguagePair.parse("en-de"), settings)
    device = loader.compute.device
    methods: dict[str, Method] = {
        "`generate()`": with_generate(device),
        "ga-mt": partial(loader.translator(MODEL).sample, settings=settings, seed=0),
    }
    for precision in ("float32", "int8") if device.type == "cpu" else ():
        methods[f"CTranslate2, {precision}"] = with_ctranslate2(precision)
    torch.manual_seed(0)
    for method in methods.values():
        method(sources[0])
    seconds = dict.fromkeys(methods, 0.0)
    for source in sources:
        for name, method in methods.items():
            seconds[name] += best_time(partial(method, source), 1)
    rows = [(n, s / len(sources), seconds["`generate()`"] / s) for n, s in seconds.items()]
    gpu = torch.cuda.get_device_name() if device.type == "cuda" else None
    found = table(["", "seconds per sentence", "times as fast"], rows)
    write_results(__file__, __doc__, found, gpu=gpu)


if __name__ == "__main__":
    main()
