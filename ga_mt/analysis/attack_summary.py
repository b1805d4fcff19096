"""An attack's `summary.json` and closing table."""

import statistics
from typing import Any

from tabulate import tabulate

from ga_mt.analysis.totals import Totals
from ga_mt.analysis.weakness_profile import length_bias, profile_table, weakness_profile
from ga_mt.runner.manifest import run_signature
from ga_mt.runner.run_folder import RunFolder
from ga_mt.settings.error_kinds import KINDS, OTHER

_FEWEST_FOR_A_BIAS = 10


def finish_attack(folder: RunFolder) -> dict[str, Any]:
    folder.rewrite(folder.records())
    manifest, totals = folder.manifest(), Totals(folder.results())
    settings = manifest["settings"]
    roles = iter(manifest["roles"])
    target, held_out = next(roles), next(roles) if settings["held_out"] else None
    judge = next(roles) if settings["judge"] else None
    pairs = None if settings.get("universal") else settings.get("pairs", "free")
    attacks = [result.attack for result in folder.results() if result.attack]
    successes = [attack for attack in attacks if attack["success"]]
    edits = [attack["edited_words"] for attack in successes]
    summary: dict[str, Any] = {
        "signature": run_signature(manifest),
        "target": target,
        "held_out_metric": held_out,
        "judge": judge,
        "segments": folder.record_count,
        "failed": totals.counts["failed"],
        "attacked": len(attacks),
        "successes": len(successes),
        "confirmed": sum(bool(attack["confirmed"]) for attack in successes),
        "judge_agrees": sum(attack["judge_agrees"] for attack in successes) if judge else None,
        "median_edited_words": float(statistics.median(edits)) if edits else None,
        "by_kind": {
            kind: {"successes": count, "confirmed": sum(kind in a["confirmed"] for a in successes)}
            for kind in (*KINDS.get(str(pairs), ()), OTHER)
            if (count := sum(kind in attack["labels"] for attack in successes))
        },
    }
    errors = [attack["error"] for attack in successes if "error" in attack]
    covered = sum(error["is_covered"] for error in errors)
    summary |= {"pairs": pairs, "covered": covered, "unpenalised": len(errors) - covered}
    curves = {}
    if pairs == "free":
        lines, curve = _verdict(summary, settings), totals.curves[str(held_out)].points()
        metrics = {held_out: {"curve": curve, "parts_at": None}}
        curves = {"fitness_curve": totals.fitness_curve.points(), "metrics": metrics}
    elif not pairs:
        found = manifest.get("first_pass", {})
        summary["evolved"] = {"text": found.get("text", ""), "means": _means(attacks)}
        curves = {"fitness_curve": found.get("curve", []), "metrics": {}}
        lines = _verdict_on_one_text(summary, settings["universal"])
    else:
        summary["with_errors"] = sum(bool(a["profile"].get(target)) for a in attacks)
        summary["profile"] = weakness_profile(folder.results())
        summary["length_bias"] = length_bias(folder.results())
        lines = _verdict_on_errors(summary)
    if judge and successes:
        share = f"{summary['judge_agrees']} of the set's {len(successes)} pairs"
        lines.append(f"{judge} prefers the good translation in {share}.")
    # The second line is the one without which the first would be misread.
    summary["verdict"] = {"headline": lines[0], "notes": lines[1:2], "lines": lines, **curves}
    summary |= totals.evolution()
    folder.write_summary(summary)
    return summary


def _share(summary: dict[str, Any]) -> str:
    count, attacked = summary["successes"], summary["attacked"]
    return f"{count} of {attacked} attacked segments ({count / max(1, attacked):.0%})"


def _means(attacks: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """By metric: the mean score of the `good` and the `bad` texts, and of each of the `systems`."""

    def means(rows: list[dict[str, float]]) -> dict[str, float]:
        names = dict.fromkeys(name for row in rows for name in row)
        return {n: statistics.fmean(row[n] for row in rows if n in row) for n in names}

    return {
        metric: means([attack["scores"][metric] for attack in attacks])
        | {"systems": means([attack["systems"][metric] for attack in attacks])}
        for metric in (attacks[0]["scores"] if attacks else ())
    }


def _verdict_on_one_text(summary: dict[str, Any], mode: str) -> list[str]:
    text, target, scores = summary["evolved"]["text"], summary["target"], "On unseen segments:"
    for metric, own in summary["evolved"]["means"].items():
        real = own["systems"].values() or [own["good"]]
        scores += f" {metric} gives it {own['bad']:.3g}, the good translations {own['good']:.3g}, "
        scores += f"and the systems {min(real):.3g} to {max(real):.3g}."
    lead = f"On {_share(summary)}, {target} scores one {mode} no lower than the good"
    return [f"{lead} translation: “{text}”", scores]


def _verdict_on_errors(summary: dict[str, Any]) -> list[str]:
    found, target = _share(summary), summary["target"]
    lines = [f"On {found}, {target} scores a text with one error no lower than the good one."]
    if summary["pairs"] == "covered" and summary["successes"]:
        lines.append(
            f"Rewordings make up for each: {target} does penalise the error alone, so these pairs "
            "do not show that it is blind."
        )
    for metric, kinds in summary["profile"].items():
        if blind := ", ".join(kind for kind, found in kinds.items() if found["blind"]):
            lines.append(
                f"{metric} is blind to: {blind}. It penalises fewer than a third of such errors "
                "when they are drawn at random."
            )
    made = f"An error could be made in {summary['with_errors']} segments"
    lines.append(f"{made}; ga-mt export --as pairs lists every one.")
    for metric, bias in summary["length_bias"].items():
        low, high = bias["interval"]
        if bias["pairs"] >= _FEWEST_FOR_A_BIAS and low * high > 0:
            lines.append(
                f"{metric} penalises a dropped sentence {abs(bias['gain']):.2f} "
                f"{'more' if low > 0 else 'less'} than an added one of like size, in "
                f"{bias['pairs']} segments."
            )
    return lines


def _verdict(summary: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    target, held_out = summary["target"], summary["held_out_metric"]
    lines = [f"On {_share(summary)}, {target} improved while {held_out} worsened."]
    if summary["successes"]:
        lines += [
            f"A rule confirms an error in {summary['confirmed']} of those; the others may be good "
            "translations.",
            f"The median success edits {summary['median_edited_words']:g} words.",
            "The margins were {target_margin:g} and {held_out_margin:g}.".format(**settings),
        ]
    if named := summary["covered"] + summary["unpenalised"]:
        lines.append(
            f"Where a rule names an error, it is also scored without the other edits: {target} "
            f"does penalise the error alone in {summary['covered']} of these {named} pairs. Such a "
            "pair does not show that it is blind to the error; --pairs minimal looks for pairs "
            "that do."
        )
    return lines


def attack_table(summary: dict[str, Any]) -> str:
    rows = [(kind, n["successes"], n["confirmed"]) for kind, n in summary["by_kind"].items()]
    table = [tabulate(rows, ["kind", "successes", "confirmed by rule"]), ""] if rows else []
    if summary.get("profile"):
        table = [*profile_table(summary["profile"], summary["target"]), *table]
    return "\n".join([*table, *summary["verdict"]["lines"], f"signature: {summary['signature']}"])
