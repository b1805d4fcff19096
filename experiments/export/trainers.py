"""Whether TRL and COMET read the files.

The files are exported from the first 100 segments of WMT23 en-de, with trust in CometKiwi.
`datasets` loads the preferences, and TRL's `DPOTrainer` takes one step on the two shortest pairs
with SmolLM2-135M. COMET's `RankingMetric` reads the ranking file. This part needs `trl` and
`datasets`, on which ga-mt does not depend.
"""

from argparse import Namespace
from importlib.metadata import version

import ga_mt
from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results
from ga_mt.cli.main import main

MODEL = "HuggingFaceTB/SmolLM2-135M"


def measure(arguments: Namespace) -> None:
    from comet.models import RankingMetric
    from datasets import load_dataset
    from transformers import AutoModelForCausalLM, AutoTokenizer
    from trl import DPOConfig, DPOTrainer

    rated = RatedSet.open(arguments.data / "ratings" / "wmt23-en-de.jsonl")
    rated, run = RatedSet(rated.name, rated.rows[:100]), arguments.work / "export" / "trainers"
    references = [row["references"] for row in rated.rows]
    rated.translate("CometKiwi", run_dir=run, references=references, trust="given")
    pairs, ranking = (str(run.with_name(name)) for name in ("pairs.jsonl", "ranking.csv"))
    for kind, path in (("preferences", pairs), ("ranking", ranking)):
        if status := main(["export", str(run), "--as", kind, "-o", path]):
            raise SystemExit(status)

    read = RankingMetric.read_training_data(None, ranking)  # The reader uses no part of a model.
    data = load_dataset("json", data_files=pairs, split="train", cache_dir=str(run.with_name("hf")))
    sizes = [sum(map(len, row.values())) for row in data]
    batch = data.select(sorted(range(len(data)), key=sizes.__getitem__)[:2])
    config = DPOConfig(
        str(run.with_name("dpo")),
        max_steps=1,
        per_device_train_batch_size=2,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        save_strategy="no",
        report_to=[],
    )
    trainer = DPOTrainer(
        AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32"),
        args=config,
        train_dataset=batch,
        processing_class=AutoTokenizer.from_pretrained(MODEL),
    )
    before, after = trainer.train().training_loss, trainer.evaluate(trainer.train_dataset)
    readers = [
        (f"datasets {version('datasets')}", "preferences", list(data)),
        (f"COMET {version('unbabel-comet')}", "ranking", read),
    ]
    rows = [
        [name, kind, len(own), own == list(ga_mt.export(run, kind))] for name, kind, own in readers
    ]
    write_results(
        __file__,
        __doc__,
        table(["reader", "file", "rows", "equal to `ga_mt.export`"], rows),
        f"With TRL {version('trl')}, the step took the loss on its batch from {before:.3f} to "
        f"{after['eval_loss']:.3f}.",
    )
