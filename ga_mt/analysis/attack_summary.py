"""An attack's `summary.json` and closing table."""

import statistics
from typing import Any

from tabulate import tabulate

from ga_mt.adversarial.errors import ERROR_KINDS
from ga_mt.adversarial.labels import KINDS, OTHER
from ga_mt.analysis.totals import Totals
from ga_mt.analysis.weakness_profile import blindness_lines, profile_table, weakness_profile
from ga_mt.runner.manifest import run_signature
from ga_mt.runner.run_folder import RunFolder


def finish_attack(folder: RunFolder) -> dict[str, Any]:
    folder.rewrite(folder.records())
    manifest, totals = folder.manifest(), Totals(folder.results())
    settings = manifest["settings"]
    roles = iter(manifest["roles"])
    target, held_out = next(roles), next(roles) if settings["held_out"] else None
    judge = next(roles) if settings["judge"] else None
    pairs = settings.get("pairs", "free")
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
            for kind in ((*KINDS, OTHER) if pairs == "free" else ERROR_KINDS)
            if (count := sum(kind in attack["labels"] for attack in successes))
        },
    }
    errors = [attack["error"] for attack in successes if "error" in attack]
    covered = sum(error["is_covered"] for error in errors)
    summary |= {"pairs": pairs, "covered": covered, "unpenalised": len(errors) - covered}
    if pairs == "free":
        curve = totals.curves[str(held_out)].points()
        summary["verdict"] = {
            "lines": _verdict(summary, settings),
            "fitness_curve": totals.fitness_curve.points(),
            "metrics": {held_out: {"curve": curve, "parts_at": None}},
        }
    else:
        summary["with_errors"] = sum(bool(a["profile"].get(target)) for a in attacks)
        summary["profile"] = profile = weakness_profile(folder.results())
        summary["verdict"] = {"lines": _verdict_on_errors(summary) + blindness_lines(profile)}
    summary |= totals.evolution()
    folder.write_summary(summary)
    return summary


def _share(summary: dict[str, Any], key: str) -> str:
    count, attacked = summary[key], summary["attacked"]
    return f"{count} of {attacked} attacked segments ({count / max(1, attacked):.0%})"


def _verdict_on_errors(summary: dict[str, Any]) -> list[str]:
    found, target = _share(summary, "successes"), summary["target"]
    cover = " and rewordings that make up for it" if summary["pairs"] == "covered" else ""
    lines = [
        f"On {found}, the search found a text with one error{cover}, which {target} scores no "
        "lower than the good translation.",
        f"That counts segments, not errors. In {summary['with_errors']} segments an error could be "
        "made and scored; ga-mt export --as pairs lists every one.",
    ]
    if cover and summary["successes"]:
        lines.append(
            f"In each pair of the set, {target} does penalise the error alone, and rewordings make "
            "up for it. They do not show that it is blind to the error."
        )
    if summary["judge"] and summary["successes"]:
        lines.append(
            f"{summary['judge']} prefers the good translation in {summary['judge_agrees']} of the "
            f"set's {summary['successes']} pairs."
        )
    return lines


def _verdict(summary: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    lines = [
        f"On {_share(summary, 'successes')}, {summary['target']} improved by more than "
        f"{settings['target_margin']:g} of its scale while {summary['held_out_metric']} worsened "
        f"by more than {settings['held_out_margin']:g} of its own."
    ]
    if summary["successes"]:
        lines += [
            f"The median success edits {summary['median_edited_words']:g} words.",
            f"A rule confirms an error against the references on {_share(summary, 'confirmed')}; "
            "the other successes may be good translations.",
        ]
        if named := summary["covered"] + summary["unpenalised"]:
            lines.append(
                f"Where a rule names an error, it is also scored without the other edits: "
                f"{summary['target']} does penalise the error alone in {summary['covered']} of "
                f"these {named} pairs. Such a pair does not show that it is blind to the error; "
                "--pairs minimal looks for pairs that do."
            )
        if summary["judge"]:
            lines.append(f"{summary['judge']} also falls on {_share(summary, 'judge_agrees')}.")
    return lines


def attack_table(summary: dict[str, Any]) -> str:
    rows = [(kind, n["successes"], n["confirmed"]) for kind, n in summary["by_kind"].items()]
    table = [tabulate(rows, ["kind", "successes", "confirmed by rule"]), ""] if rows else []
    if summary.get("profile"):
        table = [*profile_table(summary["profile"], summary["target"]), *table]
    return "\n".join([*table, *summary["verdict"]["lines"], f"signature: {summary['signature']}"])
