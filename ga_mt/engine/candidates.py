"""A segment's candidates, from its files and from the model."""

from ga_mt.engine.plan import Plan
from ga_mt.engine.requests import SampleRequest, Steps
from ga_mt.segment import Candidate, Segment, seed_for


def gather_candidates(plan: Plan, segment: Segment, warnings: list[str]) -> Steps[list[Candidate]]:
    if not segment.source.strip():
        return []
    offered = list(segment.candidates)
    if plan.sampler:
        seed = seed_for(plan.settings.seed, segment.source)
        [(sampled, notes)] = yield [SampleRequest("sampler", segment.source, seed)]
        offered = sampled + offered
        warnings += notes
    kept = [candidate for candidate in offered if candidate.text.strip()]
    if not kept:
        warnings.append("every candidate is blank or missing, so the output is blank")
    elif len(kept) < len(offered):
        origins = dict.fromkeys(c.origin for c in offered if c.origin and not c.text.strip())
        named = f" ({', '.join(origins)})" if origins else ""
        warnings.append(f"dropped {len(offered) - len(kept)} blank candidate(s){named}")
    return kept
