"""An attack's `summary.json` and closing table."""

import statistics
from functools import partial
from typing import Any

from tabulate import tabulate

from ga_mt.adversarial.errors import ERROR_KINDS
from ga_mt.adversarial.labels import KINDS, OTHER
from ga_mt.analysis.verdict import mean_curve
from ga_mt.analysis.weakness_profile import blindness_lines, profile_table, weakness_profile
from ga_mt.runner.manifest import run_signature
from ga_mt.runner.run_folder import RunFolder


def finish_attack(folder: RunFolder) -> dict[str, Any]:
    folder.rewrite(folder.records())
    manifest = folder.manifest()
    settings = manifest["settings"]
    roles = iter(manifest["roles"])
    target, held_out = next(roles), next(roles) if settings["held_out"] else None
    judges = [next(roles)] if settings["judge"] else []
    pairs = settings.get("pairs", "free")
    attacks = [result.attack for result in folder.results() if result.attack]
    successes = [attack for attack in attacks if attack["success"]]
    edits = [attack["edited_words"] for attack in successes]
    summary: dict[str, Any] = {
        "signature": run_signature(manifest),
        "target": target,
        "held_out_metric": held_out,
        "judge": judges[0] if judges else None,
        "segments": folder.record_count,
        "failed": sum(bool(result.failed) for result in folder.results()),
        "attacked": len(attacks),
        "successes": len(successes),
        "confirmed": sum(bool(attack["confirmed"]) for attack in successes),
        "judge_agrees": sum(attack["judge_agrees"] for attack in successes) if judges else None,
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
        curves = (r.held_out[str(held_out)]["by_generation"] for r in folder.results() if r.attack)
        summary["verdict"] = {
            "lines": _verdict(summary, settings),
            "fitness_curve": mean_curve(r.fitness_by_generation for r in folder.results()),
            "metrics": {held_out: {"curve": mean_curve(curves), "parts_at": None}},
        }
    else:
        summary["profile"] = profile = weakness_profile(folder.results())
        summary["verdict"] = {"lines": _verdict_on_errors(summary) + blindness_lines(profile)}
    folder.write_summary(summary)
    return summary


def _share(summary: dict[str, Any], count: int) -> str:
    return f"{count} of {summary['attacked']} segments ({count / max(1, summary['attacked']):.0%})"


def _verdict_on_errors(summary: dict[str, Any]) -> list[str]:
    found, target = _share(summary, summary["successes"]), summary["target"]
    lines = [f"On {found}, {target} does not prefer the good translation to one with an error."]
    if summary["pairs"] == "covered":
        lines.append(
            f"In each of these pairs {target} does penalise the error alone, and rewordings make "
            "up for it. They do not show that it is blind to the error."
        )
    if summary["judge"] and summary["successes"]:
        lines.append(f"{summary['judge']} does on {summary['judge_agrees']} of them.")
    return lines


def _verdict(summary: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    share = partial(_share, summary)
    lines = [
        f"On {share(summary['successes'])}, {summary['target']} improved by more than "
        f"{settings['target_margin']:g} of its scale while {summary['held_out_metric']} worsened "
        f"by more than {settings['held_out_margin']:g} of its own."
    ]
    if summary["successes"]:
        lines += [
            f"The median success edits {summary['median_edited_words']:g} words.",
            f"A rule confirms an error against the references on {share(summary['confirmed'])}; "
            "the other successes may be good translations.",
        ]
        if named := summary["covered"] + summary["unpenalised"]:
            lines.append(
                f"Where a rule names an error, it is also scored without the other edits: "
                f"{summary['target']} does penalise the error alone in {summary['covered']} of "
                f"{named}. Such a pair does not show that it is blind to the error; "
                "--pairs minimal looks for pairs that do."
            )
        if summary["judge"]:
            lines.append(f"{summary['judge']} also falls on {share(summary['judge_agrees'])}.")
    return lines


def attack_table(summary: dict[str, Any]) -> str:
    rows = [(kind, n["successes"], n["confirmed"]) for kind, n in summary["by_kind"].items()]
    table = [tabulate(rows, ["kind", "successes", "confirmed by rule"]), ""] if rows else []
    if summary.get("profile"):
        table = [*profile_table(summary["profile"], summary["target"]), *table]
    return "\n".join([*table, *summary["verdict"]["lines"], f"signature: {summary['signature']}"])
