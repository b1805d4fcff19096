"""Plug-ins that are slow, or fail on cue. All give the same scores when they do answer."""

import logging
import os
import time
import warnings
from pathlib import Path

import ga_mt

declared = ga_mt.metric(higher_is_better=False, scale=1000, needs=["source"])


@declared
def steady(samples):
    """Waits at the fourth segment and after, for as long as a file named `hold` exists."""
    while Path("hold").exists() and int(samples[0]["source"].split()[0]) > 3:
        time.sleep(0.02)
    Path(f"scorer.{os.getpid()}").write_text(os.environ.get("CUDA_VISIBLE_DEVICES", ""))
    return [len(sample["translation"]) for sample in samples]


@declared
def raises_on_second(samples):
    if any(s["source"].startswith("2 ") for s in samples) and not Path("mended").exists():
        raise ValueError("cannot score this")
    return steady(samples)


@declared
def dies_on_second(samples):
    if any(sample["source"].startswith("2 ") for sample in samples):
        os._exit(1)
    return steady(samples)


@declared
def talkative(samples):
    logging.getLogger("mine").warning("logged by a plug-in")
    warnings.warn("warned by a plug-in", stacklevel=1)
    return steady(samples)


@declared
def judge(samples):
    """Notes each segment that it sees. Like a network, it gives scores whose last bits depend on
    the batch, and on the machine, for which a file named `noise` stands."""
    number = samples[0]["source"].split()[0]
    while Path(f"hold.{number}").exists():
        time.sleep(0.02)
    with Path("judged").open("a") as file:
        if number.isdigit():  # Only a paragraph's first sentence has its number.
            print(number, file=file)
    noise = float(Path("noise").read_text()) if Path("noise").exists() else 0
    lengths = [len(sample["translation"]) for sample in samples]
    return [n * (1 + noise * (n % 3)) + 1e-9 * len(samples) for n in lengths]
