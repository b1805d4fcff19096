"""A translation model: it proposes candidates and gives any text its log-probability."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from ga_mt.errors import GaMtError
from ga_mt.languages import LanguagePair
from ga_mt.models.compute import Compute, is_out_of_memory
from ga_mt.models.loading import load_placed, read_config
from ga_mt.sampling.decoding import Stepper, decode
from ga_mt.sampling.paragraphs import Sampled, sample_paragraph
from ga_mt.sampling.prompts import build_prompt
from ga_mt.sampling.strategies import Hypothesis, Sampling, Strategy, strategies_for
from ga_mt.segment import Candidate
from ga_mt.settings import Settings


class Translator:
    def __init__(
        self, name: str, languages: LanguagePair, compute: Compute, prompt: str | None = None
    ) -> None:
        self._is_chat = not read_config(name).is_encoder_decoder
        self.model = load_placed(
            name,
            transformers.AutoModelForCausalLM
            if self._is_chat
            else transformers.AutoModelForSeq2SeqLM,
            compute,
        )
        self._compute = compute
        self._languages = languages
        self._network = self.model.network
        self._tokenizer = self.model.tokenizer
        self._prompt = build_prompt(self.model, languages, prompt)
        defaults = self._network.generation_config
        self._start = [] if self._is_chat else [defaults.decoder_start_token_id]
        self._start += self._prompt.forced
        self._ends = frozenset([*_as_list(defaults.eos_token_id), self._tokenizer.eos_token_id])
        # Special tokens vanish from decoded text, and would take part of a word with them.
        banned = {*self._tokenizer.all_special_ids, *(defaults.suppress_tokens or ())}
        size = self._network.get_output_embeddings().weight.shape[0]
        self._banned = sorted(token for token in banned - self._ends if token < size)

    def sample(self, source: str, settings: Settings, seed: int) -> Sampled:
        """Candidates by the settings' strategy, a beam's best first; and any warnings."""
        random = np.random.default_rng(seed)
        # Half the limit, since a translation may need more tokens than its source.
        longest = self.model.token_limit // (3 if self._is_chat else 2)
        return sample_paragraph(
            source,
            self._languages,
            lambda sentence: self._sample_sentence(sentence, strategies_for(settings, random)),
            lambda text: len(self._target_ids(text)) <= longest,
        )

    def draw(self, source: str, count: int, seed: int) -> tuple[list[tuple[float, int]], int]:
        """The log-probability and length of true ancestral samples: the source is not split, and no
        token is banned. Also how many of them were cut before they ended."""
        strategy = Sampling("ancestral", count, np.random.default_rng(seed))
        self._decode(self._prompt.encode(source)[: self.model.token_limit - 1], [strategy], [])
        samples = [*strategy.finished, *strategy.live]
        return [(sample.logprob, len(sample.tokens)) for sample in samples], len(strategy.live)

    def _decode(self, prompt: list[int], strategies: list[Strategy], banned: list[int]) -> set[int]:
        room = self.model.token_limit - (len(prompt) if self._is_chat else len(self._start))
        try:
            with torch.inference_mode():
                stepper = Stepper(self._network, prompt, self._start)
                limit = min(room, 32 + 3 * len(prompt))
                return decode(stepper, strategies, self._ends, banned, limit)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise GaMtError("out of memory while sampling; ask for fewer samples") from error

    def _sample_sentence(self, source: str, strategies: list[Strategy]) -> Sampled:
        prompt = self._prompt.encode(source)
        if len(prompt) >= self.model.token_limit:
            return [], [f"a word is past the model's limit of {self.model.token_limit} tokens"]
        wanted = self._decode(prompt, strategies, self._banned)
        warnings = []
        if self._tokenizer.unk_token_id in wanted | (set(prompt) - self._ends):
            warnings.append("the model's vocabulary lacks a character that this segment needs")
        found = [self._candidate(done, s.name) for s in strategies for done in s.finished]
        if not found:
            warnings.append("every translation was cut at the length limit, before it ended")
            found = [self._candidate(live, s.name) for s in strategies for live in s.live]
        return found, warnings

    def _candidate(self, hypothesis: Hypothesis, origin: str) -> Candidate:
        text = self._tokenizer.decode(hypothesis.tokens, skip_special_tokens=True)
        return Candidate(" ".join(text.strip().splitlines()), origin, hypothesis.logprob)

    def _target_ids(self, text: str) -> list[int]:
        ids = self._tokenizer(text_target=text, add_special_tokens=False, verbose=False)
        return [*ids["input_ids"], self._tokenizer.eos_token_id]

    def fits(self, source: str, text: str) -> bool:
        prompt, target = len(self._prompt.encode(source)), len(self._target_ids(text))
        needed = prompt + target if self._is_chat else max(prompt, len(self._start) + target)
        return needed <= self.model.token_limit

    def logprobs(self, source: str, texts: Sequence[str]) -> list[tuple[float, int]]:
        """Each text's log-probability and token count, end token included, by teacher forcing."""
        limit = self.model.token_limit
        prompt = self._prompt.encode(source)[: limit - 1 if self._is_chat else limit]
        lead = prompt if self._is_chat else self._start
        rows = [[*lead, *self._target_ids(text)][: limit + 1] for text in texts]
        encoded = None
        if not self._is_chat:
            with torch.inference_mode():
                source_ids = torch.tensor([prompt], device=self._compute.device)
                encoded = self._network.get_encoder()(input_ids=source_ids).last_hidden_state

        def run(batch: list[int]) -> list[float]:
            ids, mask = self._compute.pad([rows[at] for at in batch], self._tokenizer.eos_token_id)
            inputs: dict[str, Any] = {"input_ids": ids[:, :-1]}
            if encoded is not None:
                shared = encoded.expand(len(batch), -1, -1)
                inputs = {"decoder_input_ids": ids[:, :-1], "encoder_outputs": (shared,)}
            logits = self._network(**inputs, use_cache=False).logits[:, len(lead) - 1 :].float()
            picked = logits.gather(-1, ids[:, len(lead) :, None])[..., 0] - logits.logsumexp(-1)
            totals: list[float] = (picked * mask[:, len(lead) :]).sum(dim=1).tolist()
            return totals

        totals = self._compute.in_batches([len(row) for row in rows], run)
        return [(total, len(row) - len(lead)) for total, row in zip(totals, rows, strict=True)]


def _as_list(tokens: int | list[int] | None) -> list[int]:
    return [tokens] if isinstance(tokens, int) else list(tokens or ())
