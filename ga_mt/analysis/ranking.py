"""The input systems in order, the output's place among them, and which to submit."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ga_mt.analysis.significance import comparison, direction, is_testable, paired_mean
from ga_mt.analysis.totals import WORD_SOURCES, Totals
from ga_mt.runner.manifest import Manifest

_CHECK = "Check the choice with --system-judge METRIC, or your own --ratings FILE."
_WEIGH = "Weigh the equal votes by --preset qe, --system-judge or --system-weights."


class Finding(NamedTuple):
    says: str
    """A clause, which may end the run's first sentence."""
    step: str = ""
    """What the user can do about it."""
    rank: int = 0
    """The highest comes first."""


UNCHECKED, LOSS, PLACED, SEARCH, UNPLACED = 2, 1, 0, -1, -2


def rank_systems(
    manifest: Manifest, totals: Totals, corpus: Mapping[str, Mapping[str, float]]
) -> dict[str, Any]:
    """`corpus` has each system's score against the references, by metric."""
    learnt = manifest.get("first_pass", {})
    judge, means = learnt.get("judge", {}), learnt.get("means", {})
    # An earlier release kept only the means.
    plain = {} if judge else {s: {"score": mean / learnt["deviation"]} for s, mean in means.items()}
    standings, trusted = learnt.get("standings", plain), learnt.get("trusted", plain)
    voters = manifest.get("systems", ())
    if not (voters or corpus or len(standings) > 1):
        return {}
    names = list(dict.fromkeys([*standings, *voters, *corpus.get("bleu", ())]))
    written, others = totals.characters, {*names, *WORD_SOURCES, "candidates"}
    # The sampler's candidates are named by their strategies, and are all one system.
    sampled = {"the model": sum(size for origin, size in written.items() if origin not in others)}
    total = sum(written.values()) or 1
    columns = {
        "standing": standings,
        "trusted": trusted,
        "judge": judge.get("systems", {}),
        "votes": learnt.get("shares", {}),
        "share": {name: (sampled | written).get(name, 0) / total for name in names},
        **corpus,
    }
    names.sort(key=lambda name: -standings[name]["score"] if name in standings else np.inf)
    return {
        "systems": {n: {key: by[n] for key, by in columns.items() if n in by} for n in names},
        "best": names[0] if standings else None,
        "trust": (manifest.get("trust") or "the given scores") if trusted else None,
        "judge": {key: value for key, value in judge.items() if key not in ("systems", "checked")},
        "judged": _place(judge, totals.judged),
        "equal_votes": bool(voters) and not (standings or manifest["settings"]["system_weights"]),
    }


def _place(judge: Mapping[str, Any], leads: list[float]) -> dict[str, Any] | None:
    """The output's score is the best system's, plus its lead on segments that chose nothing."""
    if not (leads and judge["tells_apart"] and judge["best"] in judge["systems"]):
        return None
    test, base = paired_mean(np.array(leads)), judge["systems"][judge["best"]]["score"]
    output = {"score": base + test["gain"], "interval": [base + end for end in test["interval"]]}
    place = 1 + sum(own["score"] > output["score"] for own in judge["systems"].values())
    return {"system": judge["best"], **test, "output": output, "place": place}


def advise(
    ranking: Mapping[str, Any], on_references: Mapping[str, Any]
) -> tuple[list[Finding], str, list[str], bool]:
    """Return the findings, which text to submit, the figures behind that, and whether the output is
    below the best system. `on_references` tests it against that system, by each corpus score."""
    trust, judge, judged, best = (ranking[key] for key in ("trust", "judge", "judged", "best"))
    corpus = {f"corpus {name}": test for name, test in on_references.items()}
    tests = {judge["name"]: judged} if judged else corpus
    lines = [*_about_the_judge(ranking)] if judge.get("tells_apart") else []
    for name, test in (tests | corpus).items():
        lines.append(comparison(name, test, f"the best single system, {test['system']}"))
    chooser = judge["name"] if judge.get("tells_apart") else trust
    disputes = [*_disputes(ranking, on_references["bleu"], chooser)] if best and corpus else []
    below = [name for name, test in tests.items() if test["gain"] < 0]
    placing, advice = _placing(tests, best)
    # Overlap with a reference is weak evidence against a choice that a better judge made.
    if is_doubtful := bool(below and not judged and (trust or disputes)):
        placing = f"{chooser} and {' and '.join(below)} disagree on whether it beats {best}"
        advice = f"Overlap with references alone is no reason to submit {best} instead."
    step = _WEIGH if ranking["equal_votes"] and (below or not tests) else ""
    if judge.get("tells_apart") and not tests:
        if ranking["systems"][best]["share"] > 1 - 1e-9:
            advice = f"The output is the text of the best system, {best}."
        else:
            step = f"To test the output against {best}, give -r or --system-judge METRIC."
    is_placed = any(map(is_testable, tests.values()))
    findings = [Finding(placing, step, PLACED if is_placed else UNPLACED)]
    if trust and not judge.get("tells_apart"):
        says = f"the choice by {trust} is unchecked (see --system-judge)"
        findings.append(Finding(says, _CHECK, UNCHECKED))
        lines.append(f"A system may have been tuned on {trust}, which would then overrate it.")
    return findings, advice, lines + disputes, bool(below) and not is_doubtful


def _placing(tests: Mapping[str, Any], best: str | None) -> tuple[str, str]:
    """Return where the output stands, and the advice that follows."""
    if not tests:
        rival = f"the best system{f', {best}' if best else ''}"
        return "nothing independent placed the output", f"The output may be below {rival}."
    clear = {name: test for name, test in tests.items() if direction(test)}
    directions, deciding = set(map(direction, clear.values())), clear or tests
    rival = " or ".join(dict.fromkeys(test["system"] for test in deciding.values()))
    by = f"by {' and '.join(deciding)}, the output"
    if directions == {1}:
        return f"{by} beats the best system", f"Submit the output, and not {rival}."
    if directions == {-1}:
        return f"{by} is below the best system", f"Submit {rival}."
    if not any(map(is_testable, tests.values())):
        return f"{by} is untested", f"Too few segments tell it from the best system, {rival}."
    return f"{by} is level with the best system", f"Submit either the output or {rival}."


def judge_warnings(ranking: Mapping[str, Any]) -> Iterator[str]:
    if (judge := ranking.get("judge", {})) and not judge["tells_apart"]:
        yield f"The judge, {judge['name']}, told no systems apart, so it changed nothing."
    elif judge:
        share, count = ranking["systems"][ranking["best"]]["share"], judge["segments"]
        yield f"Judged on {count} segments, {ranking['best']} leads, and wrote {share:.0%} of this."
    if overrated := judge.get("overrated"):
        yield f"By the judge, {ranking['trust']} overrates {', '.join(overrated)}."


def _about_the_judge(ranking: Mapping[str, Any]) -> Iterator[str]:
    judge, judged = ranking["judge"], ranking["judged"]
    yield f"The judge, {judge['name']}, set the standings on {judge['segments']} segments."
    if judge["uses_references"]:
        yield "Their references so steered the choice, and scores against them are not held out."
    if judged:
        count = 1 + sum("judge" in row for row in ranking["systems"].values())
        yield f"By the judge, the output comes in place {judged['place']} of {count}."


def _disputes(ranking: Mapping[str, Any], bleu: Mapping[str, Any], chooser: str) -> Iterator[str]:
    systems, best, judged = ranking["systems"], ranking["best"], ranking["judged"]
    top = max(systems, key=lambda name: systems[name].get("bleu", -1))
    if systems[top]["bleu"] > bleu["score"]:
        yield (
            f"BLEU and {chooser} disagree about the best system: {best} has the highest standing, "
            f"but {bleu['score']:.2f} BLEU to the {systems[top]['bleu']:.2f} of {top}."
        )
    if judged and judged["gain"] * bleu["gain"] < 0:
        yield (
            f"BLEU and the judge disagree about the output: against {best}, it has "
            f"{bleu['gain']:+.3g} by BLEU and {judged['gain']:+.3g} by {ranking['judge']['name']}."
        )
