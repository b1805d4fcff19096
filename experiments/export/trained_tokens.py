"""Whether TRL trains on every word of an answer, and on no word of its prompt.

The first 40 segments of WMT23 en-de, of WMT23 zh-en, and of the latter reversed are exported with
five prompts: the default, one that ends in a colon, in a space or in a line break, and the bare
source. `SFTTrainer` and `DPOTrainer` prepare the rows for a tiny random model, and their collators
mark the tokens to train on. An answer is whole if those decode to it, apart from special tokens and
the space around it. The boundary is exact if the tokens before them are those of the prompt alone,
as at inference. "Joined" is the control: the filled-in template, with the answer straight after it.
GPT-2 has no chat template. This part needs `trl` and `datasets`.
"""

from argparse import Namespace
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import ga_mt
from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results
from ga_mt.languages import LanguagePair
from ga_mt.sampling.prompts import CHAT_PROMPT, fill

TOKENISERS = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM3-3B",
    "openai-community/gpt2",
)
LABELLED = "{source_language}: {source} {target_language}:"
PROMPTS = (CHAT_PROMPT, LABELLED, f"{LABELLED} ", f"{LABELLED}\n", "{source}")
ANSWERS = {"completions": ("completion",), "preferences": ("chosen", "rejected")}
SEGMENTS = 40

Row = dict[str, Any]


def runs_of(arguments: Namespace) -> Iterator[tuple[str, ga_mt.Translation]]:
    settings = ga_mt.load_settings(
        "consensus", generations=0, guards=False, system_prompt="Write {target_language}."
    )
    for pair in ("en-de", "zh-en"):
        rows = RatedSet.open(arguments.data / "ratings" / f"wmt23-{pair}.jsonl").rows[:SEGMENTS]
        sources = [row["source"] for row in rows]
        pools = [[candidate["text"] for candidate in row["candidates"]] for row in rows]
        yield pair, ga_mt.translate(sources, pair, candidates=pools, settings=settings)
    # The last set's sources serve as answers in a script without spaces.
    pools = [[source, source, source[1:]] for source in sources]
    english = [row["references"][0] for row in rows]
    yield "en-zh", ga_mt.translate(english, "en-zh", candidates=pools, settings=settings)


def rows_of(run: ga_mt.Translation, pair: str, kind: str, form: str, prompt: str) -> Iterator[Row]:
    if form != "joined":
        yield from ga_mt.export(run, kind, prompt=prompt, margin=0, messages=form == "messages")
        return
    for row in ga_mt.export(run, kind, prompt="{source}", margin=0, messages=True):
        filled = fill(prompt, LanguagePair.parse(pair), {"source": row["prompt"][-1]["content"]})
        yield {"prompt": filled, **{key: row[key][0]["content"] for key in ANSWERS[kind]}}


def marked(kind: str, rows: list[Row], tokenizer: Any, work: str) -> Iterator[Any]:
    """Yield the tokens of each answer's sequence, and which of them count in the loss."""
    from datasets import Dataset
    from transformers import LlamaConfig, LlamaForCausalLM
    from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    how = {"use_cpu": True, "bf16": False, "report_to": [], "max_length": None}
    given = {"train_dataset": Dataset.from_list(rows), "processing_class": tokenizer}
    model = LlamaForCausalLM(config)
    if kind == "completions":
        trainer = SFTTrainer(model, args=SFTConfig(work, **how), **given)
    else:
        trainer = DPOTrainer(model, LlamaForCausalLM(config), DPOConfig(work, **how), **given)
    for example in trainer.train_dataset:
        batch = trainer.data_collator([example])
        masks = batch["labels"] != -100 if kind == "completions" else batch["completion_mask"] > 0
        yield from zip(batch["input_ids"], masks, strict=True)


def counts(kind: str, rows: list[Row], tokenizer: Any, work: str) -> list[int]:
    answers = [(row, row[key]) for row in rows for key in ANSWERS[kind]]
    whole = exact = 0
    sequences = marked(kind, rows, tokenizer, work)
    for (row, answer), (ids, mask) in zip(answers, sequences, strict=True):
        if isinstance(answer, str):
            alone = tokenizer(row["prompt"]).input_ids
        else:
            answer, options = answer[0]["content"], row["chat_template_kwargs"]
            alone = tokenizer.apply_chat_template(
                row["prompt"], add_generation_prompt=True, return_dict=False, **options
            )
        trained = tokenizer.decode(
            ids[mask], skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        whole += trained.strip() == answer.strip()
        exact += ids[: mask.int().argmax()].tolist() == alone
    return [len(answers), whole, exact]


def measure(arguments: Namespace) -> None:
    from transformers import AutoTokenizer

    runs, found = list(runs_of(arguments)), []
    for name in TOKENISERS:
        tokenizer = AutoTokenizer.from_pretrained(name)
        for form in ("joined", "text", "messages")[: 3 if tokenizer.chat_template else 2]:
            for kind in ANSWERS:
                rows = [
                    row
                    for pair, run in runs
                    for prompt in PROMPTS
                    for row in rows_of(run, pair, kind, form, prompt)
                ]
                figures = counts(kind, rows, tokenizer, str(arguments.work / "export" / "trl"))
                found.append([name.partition("/")[2], form, kind, *figures])
    write_results(
        __file__,
        __doc__,
        table(["tokeniser", "rows", "kind", "answers", "whole", "exact boundary"], found),
        f"These are TRL {version('trl')} and transformers {version('transformers')}.",
    )
