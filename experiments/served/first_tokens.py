"""With cut-offs off, does the server draw from the model's own distribution?

The server draws the first token of a translation of one WMT22 sentence, each time with another
seed. The expected distribution is that of the same checkpoint in transformers, in float32. Tokens
are grouped by their text, and all that are expected fewer than five times form one group, the tail.
Total variation and Pearson's chi-squared test are over these groups. The first row shows what
chance alone gives.
"""

import argparse
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import chisquare

from experiments.reporting import table, write_results
from experiments.served.llama_cpp import ALIAS, llama_server
from ga_mt import Settings
from ga_mt.languages import LanguagePair
from ga_mt.models.served import ServedModel
from ga_mt.sampling.prompts import CHAT_PROMPT, fill
from ga_mt.sampling.served import sampling_fields

DRAWS = 1024
SLOTS = 32


def _local_distribution(model: str, messages: list[dict[str, str]]) -> dict[str, float]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    prompt = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
    )
    with torch.inference_mode():
        logits = AutoModelForCausalLM.from_pretrained(model).float()(**prompt).logits[0, -1]
    texts = tokenizer.batch_decode([[at] for at in range(len(logits))], skip_special_tokens=True)
    found: dict[str, float] = {}
    for text, share in zip(texts, logits.double().softmax(0).tolist(), strict=True):
        found[text.strip()] = found.get(text.strip(), 0) + share
    return found


def _row(name: str, drawn: list[str], shares: Mapping[str, float]) -> list[object]:
    counts, common = Counter(drawn), [text for text in shares if shares[text] * DRAWS >= 5]
    seen, expected = [counts[text] for text in common], [shares[text] * DRAWS for text in common]
    seen, expected = [*seen, DRAWS - sum(seen)], [*expected, DRAWS - sum(expected)]
    distance = float(np.abs(np.subtract(seen, expected)).sum() / 2 / DRAWS)
    p = chisquare(seen, expected).pvalue
    return [name, len(counts), f"{seen[-1]} ({expected[-1]:.0f})", distance, f"{p:.2g}"]


def measure(arguments: argparse.Namespace) -> None:
    source = (arguments.data / "wmt22-en-de" / "source.en").read_text("utf-8").splitlines()[0]
    request = fill(CHAT_PROMPT, LanguagePair.parse("en-de"), {"source": source})
    messages = [{"role": "user", "content": request}]
    shares = _local_distribution(arguments.model, messages)
    exact = np.random.default_rng(0).choice(len(shares), DRAWS, p=list(shares.values()))
    texts = list(shares)
    rows = [_row("Exact draws", [texts[at] for at in exact], shares)]
    with llama_server(arguments.work, arguments.model, SLOTS) as url:
        settings = Settings(server=url, strategy="ancestral", max_tokens=1)
        model = ServedModel(url, ALIAS, settings)
        arms: dict[str, dict[str, Any]] = {
            "`--strategy ancestral`": sampling_fields(settings),
            "The server's default cut-offs": {"temperature": 1, "max_tokens": 1},
        }
        for name, fields in arms.items():
            body = {"messages": messages, **fields}
            replies = [r for seed in range(0, DRAWS, SLOTS) for r in model.ask(body, seed, SLOTS)]
            rows.append(_row(name, [reply.text.strip() for reply in replies], shares))
    headers = ["", "Distinct tokens", "In the tail (expected)", "Total variation", "p"]
    note = f"{arguments.model}, {DRAWS} draws a row."
    write_results(__file__, __doc__, note, table(headers, rows, digits=3))
