"""A finished run as one HTML file, with its styles, script and contents."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

from ga_mt.analysis.report.method import has_input, method_paragraph
from ga_mt.analysis.report.rows import curves, file_pieces, judged_by_chrf, ranked_rows
from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE
from ga_mt.analysis.table import ranking_rows
from ga_mt.analysis.weakness_profile import PROFILE_LEGEND, profile_rows
from ga_mt.errors import InputError, first_line
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.runner.manifest import digest, own_indices, run_signature
from ga_mt.runner.migration import with_short_names
from ga_mt.runner.records import RESULT_COMMANDS
from ga_mt.runner.run_folder import RunFolder
from ga_mt.text.decoding import read_bytes

_BY_REFERENCES = "sentence chrF"


def render_page(contents: dict[str, Any]) -> str:
    page, style, script = (
        files(__name__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    hashes = (b64encode(sha256(text.encode()).digest()).decode() for text in (style, script))
    policy = (
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    ).format(*hashes)
    # A browser's JSON has no NaN.
    rounded = json.loads(json.dumps(contents), parse_float=_rounded, parse_constant=lambda _: None)
    text = json.dumps(rounded, ensure_ascii=False, separators=(",", ":"))
    # With no "<" left, no text can close the element or open a comment. A folder's name may
    # hold bytes that are not UTF-8, and their backslash form is a JSON escape.
    text = text.replace("<", "\\u003c").encode(errors="backslashreplace").decode()
    return Template(page).substitute(policy=policy, style=style, script=script, contents=text)


def _rounded(number: str) -> float:
    return float(f"{float(number):.6g}")  # Six digits are more than the page shows.


def report_contents(folder: RunFolder, title: str) -> dict[str, Any]:
    manifest = folder.manifest()
    if (command := manifest.get("command")) not in RESULT_COMMANDS:
        raise InputError(f"{folder.path}: a report needs a translate or attack run, not {command}")
    try:
        summary = dict(json.loads(read_bytes(path := folder.path / "summary.json")))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged ({first_line(error)})") from error
    summary = with_short_names(summary, manifest)
    if manifest.get("former_names"):
        summary["signature"] = run_signature(manifest)
    verdict = summary.get("verdict", {})
    metrics = {name: Traits(**traits) for name, traits in manifest.get("metrics", {}).items()}
    lead, results = _lead(summary, metrics), folder.results()
    if lead == _BY_REFERENCES:
        metrics[lead] = Traits("chrf", needs_references=True, scale=100)
        results = judged_by_chrf(results, lead, LanguagePair.parse(manifest["languages"]))
    has_file = command == "translate" and folder.record_count == len(own_indices(manifest))
    file = file_pieces(folder.results(), folder.layout()) if has_file else None
    voters = "pseudo-references" if has_input(manifest, "pseudo-references") else "candidates"
    held = {name: (s["curve"], s["parts_at"]) for name, s in verdict.get("metrics", {}).items()}
    return {
        # A reader's rejections are kept under this, so they never reach another run's edits.
        "id": digest([manifest.get("id"), file])[:16],
        "name": title,
        "isAttack": command == "attack",
        "languages": manifest["languages"],
        "weights": manifest.get("fitness", {}),
        "metrics": {name: vars(traits) for name, traits in metrics.items()},
        "voters": voters,
        "method": method_paragraph(manifest, summary, voters),
        "lead": lead,
        "summary": summary,
        "ranking": ranking_rows(summary),
        "profile": profile_rows(summary.get("profile", {})),
        "profileLegend": PROFILE_LEGEND,
        **curves(verdict.get("fitness_curve", []), held, summary.get("generations", [])),
        "rows": ranked_rows(results, metrics, lead),
        "fewestForSignificance": FEWEST_FOR_SIGNIFICANCE,
        "file": file,
    }


def _lead(summary: dict[str, Any], metrics: dict[str, Traits]) -> str | None:
    """Name the metric that orders and colours the segments. Human references are the best
    evidence, so a held-out metric that does not read them gives way to chrF. Without them,
    one that reads the candidates in their place comes last."""
    if "target" in summary:
        return str(summary["target" if "profile" in summary else "held_out_metric"])
    held_out = iter(summary.get("held_out", {}))
    if summary.get("references"):
        return next((name for name in held_out if metrics[name].needs_references), _BY_REFERENCES)
    return min(held_out, key=lambda name: metrics[name].needs_references, default=None)
