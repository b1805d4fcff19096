"""MetricX-23 and MetricX-24 as a ga-mt plug-in: error points from 0 to 25, lower is better."""

import argparse
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from metrics.serving import Row, Sample, serve, shared_options
else:
    from serving import Row, Sample, serve, shared_options

WORST = 25
SCORE_TOKEN = 250089  # The score is the logit of <extra_id_10> at the first decoder step.
MAX_LENGTH = {23: 1024, 24: 1536}
TEMPLATES = {  # By version, and by whether it runs without a reference.
    (23, False): "candidate: {translation} reference: {reference}",
    (23, True): "candidate: {translation} source: {source}",
    (24, False): "source: {source} candidate: {translation} reference: {reference}",
    (24, True): "source: {source} candidate: {translation}",
}


def variant(model: str, version: int | None, qe: bool) -> tuple[int, bool]:
    """A checkpoint does not record its template, and the wrong one still gives numbers."""
    named = re.search(r"metricx-(2[34])(-qe)?\b", Path(model).name.lower())
    if not named:
        if version is None:
            raise ValueError("its name does not say which MetricX it is; give --version 23 or 24")
        return version, qe
    if version not in (None, int(named[1])):
        raise ValueError(f"it is named MetricX-{named[1]}, but --version is {version}")
    if qe and named[1] == "23" and not named[2]:
        raise ValueError("it needs a reference; for --qe take a metricx-23-qe or metricx-24 model")
    return int(named[1]), qe or bool(named[2])


class MetricX:
    def __init__(self, options: argparse.Namespace) -> None:
        version, qe = variant(options.model, options.version, options.qe)
        # Imported late, so that a missing library is reported like any other failure to load.
        import torch
        import transformers as hf

        self._template = TEMPLATES[version, qe]
        self._limit = options.max_length or MAX_LENGTH[version]
        self._device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
        model, report = hf.MT5ForConditionalGeneration.from_pretrained(
            options.model, output_loading_info=True
        )
        # transformers 5 takes the embeddings for a missing output layer, and reports nothing.
        is_tied = model.lm_head.weight is model.shared.weight
        if missing := sorted({*report["missing_keys"], *["lm_head.weight"] * is_tied}):
            raise ValueError(f"it lacks {len(missing)} of its weights, such as {missing[0]}")
        if model.config.vocab_size <= SCORE_TOKEN:
            raise ValueError("it does not have mT5's vocabulary, so it is not MetricX")
        # Only one of the 250,112 logits is read, so only that one is computed.
        row = model.lm_head.weight[SCORE_TOKEN : SCORE_TOKEN + 1].detach().clone()
        model.lm_head = torch.nn.Linear(row.shape[1], 1, bias=False)
        model.lm_head.weight = torch.nn.Parameter(row)
        self._model = model.to(self._device, torch.float32).eval()
        self._tokenizer = hf.AutoTokenizer.from_pretrained(
            options.tokenizer, trust_remote_code=False
        )
        self.declaration: dict[str, Any] = {
            "higher_is_better": False,
            "scale": WORST,
            "needs": [need for need in ("source", "reference") if need in self._template],
            "signature": f"MetricX-{version}|model:{options.model}|tok:{options.tokenizer}"
            f"|qe:{'yes' if qe else 'no'}|max:{self._limit}",
        }

    def encode(self, sample: Sample) -> Row:
        text = self._template.format_map(sample)
        ids = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        room = self._limit - 1  # The limit counts the end token, which MetricX never sees.
        return Row(ids[:room], len(ids) > room)

    def score(self, rows: list[Row]) -> list[float]:
        import torch

        ids = [row.ids for row in rows]
        inputs = self._tokenizer.pad({"input_ids": ids}, return_tensors="pt").to(self._device)
        start = torch.zeros((len(rows), 1), dtype=torch.long, device=self._device)
        with torch.inference_mode():
            logits = self._model(**inputs, decoder_input_ids=start, use_cache=False).logits
        return list(logits.flatten().clamp(0, WORST).tolist())


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = shared_options(__doc__, "google/metricx-24-hybrid-large-v2p6")
    parser.add_argument("--tokenizer", default="google/mt5-xl", help="(default: %(default)s)")
    parser.add_argument("--qe", action="store_true", help="score without a reference")
    parser.add_argument(
        "--version", type=int, choices=sorted(MAX_LENGTH), help="if the model's name does not say"
    )
    return parser.parse_args(arguments)


if __name__ == "__main__":
    sys.exit(serve(MetricX, parse(sys.argv[1:])))
