"""Gather what the page shows from a finished run's folder."""

import json
from typing import Any

from ga_mt.engine.run_folder import RunFolder
from ga_mt.errors import InputError, first_line
from ga_mt.evaluation.report.curves import steps
from ga_mt.evaluation.report.rows import ranked_rows
from ga_mt.evaluation.report.scales import Scale


def report_contents(folder: RunFolder) -> dict[str, Any]:
    manifest = folder.manifest()
    if (command := manifest.get("command")) not in ("translate", "attack"):
        raise InputError(f"{folder.path}: a report needs a translate or attack run, not {command}")
    summary = _read_summary(folder)
    verdict = summary.get("verdict", {})
    scales = {
        name: Scale(traits["higher_is_better"], traits["scale"])
        for name, traits in manifest.get("metrics", {}).items()
    }
    lead = summary.get("held_out_metric") or next(iter(summary.get("held_out", {})), None)
    return {
        "name": folder.path.resolve().name.removesuffix(".run"),
        "isAttack": command == "attack",
        "languages": manifest["languages"],
        "weights": manifest.get("fitness", {}),
        "metrics": {
            name: {"sign": 1 if scale.higher_is_better else -1, "scale": scale.size}
            for name, scale in scales.items()
        },
        "lead": lead,
        "summary": summary,
        "fitnessCurve": steps(verdict.get("fitness_curve", [])),
        "curves": {
            name: {"steps": steps(found["curve"]), "partsAt": found["parts_at"]}
            for name, found in verdict.get("metrics", {}).items()
            if found["curve"]
        },
        "rows": ranked_rows(folder.results(), scales, lead),
    }


def _read_summary(folder: RunFolder) -> dict[str, Any]:
    path = folder.path / "summary.json"
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        raise InputError(
            f"{folder.path}: this run has not finished; repeat its command to finish it"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged ({first_line(error)})") from error
