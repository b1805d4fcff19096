"""The probability that a local chat model gives to each score from 0 to 100."""

from collections.abc import Sequence
from itertools import takewhile

import torch

from ga_mt.errors import RefusedRequestError
from ga_mt.model_loader import ModelLoader
from ga_mt.sampling.llm import LocalLlm
from ga_mt.sampling.prompts import Source
from ga_mt.sampling.steppers import BatchStepper, Stepper, mixes_prompts


class Rater(LocalLlm):
    def __init__(self, name: str, loader: ModelLoader, examples: Sequence[str]) -> None:
        """The `examples` are requests that differ wherever any two may."""
        super().__init__(name, loader, "a judge")
        answers = [f"Score: {score}" for score in range(101)]
        rows = self._tokenizer(answers, add_special_tokens=False).input_ids
        self._lead = _common_start(rows)
        self._scores = [tuple(row[len(self._lead) :]) for row in rows]
        self._paths = sorted({row[: at + 1] for row in self._scores for at in range(len(row))})
        mixes = mixes_prompts(self._network)
        # One prompt keeps a CPU busy, and most of it is the instructions, which are read once.
        self._is_batched = mixes and self.compute.device.type != "cpu"
        shared = _common_start([*map(self._encode, examples)])[:-1] if mixes else []
        kind = BatchStepper if self._is_batched else Stepper
        self._stepper = kind(self._network, shared, self.compute)

    def _encode(self, request: str) -> list[int]:
        prompt = [*self.prompt.encode(Source(request)), *self._lead]
        if len(prompt) + max(map(len, self._scores)) > self.model.token_limit:
            raise RefusedRequestError(f"a text is too long for the judge {self.model.files.name}")
        return prompt

    def probabilities(self, requests: Sequence[str]) -> list[list[float]]:
        """For each request, those of the 101 scores, given that the answer is one of them."""
        prompts = list(map(self._encode, requests))

        def run(batch: list[int]) -> list[list[float]]:
            groups = [batch] if self._is_batched else [[at] for at in batch]
            return [row for group in groups for row in self._rate([prompts[at] for at in group])]

        return self.compute.in_batches([*map(len, prompts)], run, self._network)

    def _rate(self, prompts: list[list[int]]) -> list[list[float]]:
        """It takes one pass if each score is a token, and three if each digit is."""
        self._stepper.clear()  # A batch that ran out of memory leaves its rows.
        log_probs = self._stepper.add(prompts)
        own = torch.arange(len(prompts), device=log_probs.device)
        rows: dict[tuple[int, ...], torch.Tensor] = {(): own}
        reached, ended = {(): torch.ones_like(log_probs[:, 0])}, {}
        while paths := [path for path in self._paths if path[:-1] in rows]:
            for path in paths:
                reached[path] = reached[path[:-1]] * log_probs[rows[path[:-1]], path[-1]].exp()
                ended[path] = reached[path].clone()
                if path[:-1]:  # The answer is 8 only if it does not go on to be 85.
                    ended[path[:-1]] -= reached[path]
            if not (forks := [p for p in paths if any(q[:-1] == p for q in self._paths)]):
                break
            parents, order = torch.cat([rows[path[:-1]] for path in forks]).sort(stable=True)
            tokens = own.new_tensor([path[-1] for path in forks]).repeat_interleave(len(own))
            log_probs, places = self._stepper.step(parents, tokens[order])
            rows = dict(zip(forks, places[order.argsort()].split(len(own)), strict=True))
        self._stepper.clear()
        found = torch.stack([ended[path] for path in self._scores], 1).clamp(min=0)
        return (found / found.sum(1, keepdim=True)).tolist()


def _common_start(rows: Sequence[list[int]]) -> list[int]:
    return [same[0] for same in takewhile(lambda c: len({*c}) == 1, zip(*rows, strict=False))]
