"""A translation model: it proposes candidates and gives any text its log-probability."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from ga_mt.errors import GaMtError, ModelError
from ga_mt.model_loader import ModelLoader, translation_model
from ga_mt.models.compute import unless_out_of_memory
from ga_mt.models.loading import has_chat_template, load_placed, read_config
from ga_mt.sampling.decoding import Decoded, Decoder, SpecialTokens, tokens_held
from ga_mt.sampling.paragraphs import Paragraph, Sampled
from ga_mt.sampling.prompts import CANDIDATES_WITH_TERMS, Source, build_prompt, special_tokens
from ga_mt.sampling.steppers import BatchStepper, Stepper, mixes_prompts
from ga_mt.sampling.strategies import ConstrainedBeam, Sampling, Sentence, Strategy, strategies_for
from ga_mt.segment import Candidate, DictionaryMatch, TextLogprob
from ga_mt.settings import Settings
from ga_mt.text.casing import capitalised
from ga_mt.text.morphology import morphology

# A step reads one token a row, so its batch can hold far more tokens than an encoder's.
_HELD_PER_BATCH_TOKEN = 32
# A logit is held in two precisions, and some rows take more while a token is drawn from them.
_BYTES_PER_LOGIT = 10
# The cache has spare rows and columns, and a translation may be longer than expected.
_SHARE_OF_FREE_MEMORY = 0.4
_STREAM_PER_SENTENCE = 2**40
_MOST_FORMS = 6


class Translator:
    def __init__(self, name: str, loader: ModelLoader, **changes: Any) -> None:
        """The `changes` are to the run's settings."""
        self.settings = settings = loader.settings.model_copy(update=changes)
        self.compute, self._languages = loader.compute, loader.languages
        self._is_chat = not read_config(name).is_encoder_decoder
        # A metric may name another model than the one that the system prompt was written for.
        is_own = not settings.model or name == translation_model(settings, self._languages)
        system = settings.system_prompt if is_own else None
        if system and not has_chat_template(name):
            raise ModelError(f"model {name} has no chat template, so it takes no --system-prompt")
        kind = AutoModelForCausalLM if self._is_chat else AutoModelForSeq2SeqLM
        self.model = load_placed(name, kind, self.compute)
        self._network, self._tokenizer = self.model.network, self.model.tokenizer
        self.prompt = build_prompt(self.model, self._languages, settings.prompt, system)
        defaults = self._network.generation_config
        self._start = [] if self._is_chat else [defaults.decoder_start_token_id]
        self._start += self.prompt.forced
        ends = {self._tokenizer.eos_token_id, self.prompt.end, *self.prompt.line_ends}
        ends.update(np.ravel(defaults.eos_token_id).tolist())
        # Special tokens vanish from decoded text, and would take part of a word with them.
        banned = {*special_tokens(self._tokenizer).values(), *(defaults.suppress_tokens or ())}
        size = self._network.get_output_embeddings().out_features
        if self._tokenizer.is_fast:  # So do the rows that only pad the output layer.
            banned.update(range(max(self._tokenizer.get_vocab().values()) + 1, size))
        banned = {token for token in banned - ends if token < size}
        unknown = self._tokenizer.unk_token_id
        self._special = SpecialTokens(
            frozenset(ends - {None}), tuple(sorted(banned)), unknown if unknown in banned else None
        )

    def sample(self, sources: Sequence[Source]) -> list[Sampled]:
        """Each source's candidates by the settings' strategy, a beam's best first; and warnings.

        On a CPU, no result depends on another source, even if their sentences share a batch.
        """
        settings, ends = self.settings, self._special.ends
        few = min(settings.candidate_count, CANDIDATES_WITH_TERMS)
        usual = strategies_for(settings, len(ends))
        # A chat model is told the terms in its prompt; any other is made to write them.
        around_terms: list[Strategy] = [ConstrainedBeam("constrained", 2 * few, ends)]
        if self._is_chat:
            around_terms = strategies_for(settings.model_copy(update={"n": few}), len(ends))
        plain = self._sample([source for source in sources if not source.terms], usual)
        with_terms = self._sample([source for source in sources if source.terms], around_terms)
        return [next(with_terms if source.terms else plain) for source in sources]

    def _sample(self, sources: list[Source], strategies: list[Strategy]) -> Iterator[Sampled]:
        # Half the limit, since a translation may need more tokens than its source.
        longest = self.model.token_limit // (3 if self._is_chat else 2)

        def fits(text: str) -> bool:
            return len(self.prompt.encode_translation(text)) < longest

        paragraphs = [Paragraph(source.text, self._languages, fits) for source in sources]
        groups = [
            [self._sentence(replace(source, text=text)) for text in paragraph.sentences]
            for source, paragraph in zip(sources, paragraphs, strict=True)
        ]
        sentences = [
            sentence._replace(skip=at * _STREAM_PER_SENTENCE)
            for group in groups
            for at, sentence in enumerate(s for s in group if s.limit)
        ]
        decoded = iter(self._decode(sentences, strategies, self._special))

        def read(sentence: Sentence) -> Sampled:
            if not sentence.limit:
                return [], [f"a word is past the model's limit of {self.model.token_limit} tokens"]
            return self._read(sentence, next(decoded), strategies)

        return (p.join(map(read, group)) for p, group in zip(paragraphs, groups, strict=True))

    def draw(self, sources: Sequence[Source]) -> list[tuple[list[TextLogprob], int]]:
        """The log-probability and length of true ancestral samples: a source is not split, and no
        token is banned. Also how many of them were cut before they ended."""
        prompts = [self.prompt.encode(source)[: self.model.token_limit - 1] for source in sources]
        sentences = [
            Sentence(prompt, self._limit(prompt, len(prompt)), source.seed)
            for prompt, source in zip(prompts, sources, strict=True)
        ]
        ancestral = Sampling("ancestral", self.settings.entropy_samples, Settings())
        drawn = self._decode(sentences, [ancestral], SpecialTokens(self._special.ends))
        return [
            ([(s.logprob, len(s.tokens)) for s in samples], sum(s.is_cut for s in samples))
            for [samples], _ in drawn
        ]

    def _sentence(self, source: Source) -> Sentence:
        """Build the prompt, with as much of the context as leaves room for a translation."""
        terms = tuple(term for term in source.terms if term.source in source.text)
        source = replace(source, terms=terms if self._is_chat else ())
        bare = prompt = self.prompt.encode(replace(source, context=()))
        for oldest in range(len(source.context)):
            longer = self.prompt.encode(replace(source, context=source.context[oldest:]))
            if self._limit(longer, len(bare)) == self._limit(bare, len(bare)):
                prompt = longer
                break
        fits = len(prompt) < self.model.token_limit
        limit = self._limit(prompt, len(bare)) if fits else 0
        forms = filter(None, map(self._forms_of, {t.targets: t for t in terms}.values()))
        return Sentence(prompt, limit, source.seed, terms=[*forms])

    def _forms_of(self, term: DictionaryMatch) -> list[tuple[int, ...]]:
        """Tokenise the term's forms, leaving out any with a character that the model lacks."""
        words = morphology(self._languages.target.code)
        forms = [form for listed, *_ in term.targets for form in words.forms(listed)[:_MOST_FORMS]]
        forms.append(capitalised(forms[0], words.language))
        rows = (tuple(self.prompt.encode_translation(form)) for form in forms)
        return [row for row in dict.fromkeys(rows) if row and self._special.unknown not in row]

    def _limit(self, prompt: list[int], length: int) -> int:
        room = self.model.token_limit - len(prompt if self._is_chat else self._start)
        return min(room, 32 + 3 * length)

    def _decode(
        self, sentences: Sequence[Sentence], strategies: Sequence[Strategy], special: SpecialTokens
    ) -> list[Decoded]:
        """If memory runs out, start again in batches of half the size."""
        compute, merged = self.compute, self.settings.merges_sampling
        mixes = mixes_prompts(self._network)
        size = sum(strategy.size for strategy in strategies)
        held = [tokens_held(sentence) for sentence in sentences]
        rowwise = merged and compute.device.type == "cpu"
        kind = partial(BatchStepper, rowwise=rowwise) if mixes else Stepper

        def decode(budget: int) -> list[Decoded]:
            stepper = kind(self._network, self._start, compute)
            return Decoder(sentences, stepper, strategies, special, compute.device).decode(budget)

        while sentences:
            is_batched = mixes and merged and len(sentences) > 1
            budget = min(size * sum(held), self._budget(min(held))) if is_batched else 0
            if decoded := unless_out_of_memory(decode, budget):
                return decoded
            if budget <= size * min(held):
                raise GaMtError("out of memory while sampling; ask for fewer samples")
            compute.shrink(budget // _HELD_PER_BATCH_TOKEN // 2)
        return []

    def _budget(self, shortest: int) -> int:
        """How many tokens a batch may hold, if each of its rows holds at least `shortest`."""
        logits = _BYTES_PER_LOGIT * self._network.get_output_embeddings().out_features
        per_token = self._token_bytes + logits / shortest
        fitting = int(_SHARE_OF_FREE_MEMORY * self.compute.free_bytes() / per_token)
        return min(fitting, _HELD_PER_BATCH_TOKEN * self.compute.batch_tokens)

    @cached_property
    def _token_bytes(self) -> int:
        """Measured, since each architecture's configuration describes its cache in other words."""
        stepper = BatchStepper(self._network, self._start, self.compute)
        with torch.inference_mode():
            stepper.add([[self.prompt.end]])
            return sum(tensor[0, :, 0].nbytes for tensor in stepper.own.views())

    def _read(self, sentence: Sentence, decoded: Decoded, used: Sequence[Strategy]) -> Sampled:
        warnings = []
        if decoded.wanted_unknown or self._special.unknown in sentence.prompt:
            warnings.append("the model's vocabulary lacks a character that this segment needs")
        named = zip(used, decoded.by_strategy, strict=True)
        found = [(hypothesis, strategy.name) for strategy, own in named for hypothesis in own]
        ended = [pair for pair in found if not pair[0].is_cut]
        if not ended:
            warnings.append("every translation was cut at the length limit, before it ended")
        candidates = []
        for (tokens, logprob, is_cut), origin in ended or found:
            # A token that ends a line may hold the full stop too.
            is_text = is_cut or tokens[-1] in self.prompt.line_ends
            lines = self._text(tokens if is_text else tokens[:-1]).strip().splitlines()
            candidates.append(Candidate(" ".join(lines), origin, logprob))
        return candidates, warnings

    def _text(self, tokens: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self._tokenizer.decode(tokens, **options))

    def fits(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        """Whether each source and its translation are within the model's token limit."""
        source, target = self.prompt.encode, self.prompt.encode_translation
        sizes = ((len(source(Source(s))), len(target(t)) + 1) for s, t in pairs)
        needs = (s + t if self._is_chat else max(s, len(self._start) + t) for s, t in sizes)
        return [needed <= self.model.token_limit for needed in needs]

    def logprobs(self, asked: Sequence[tuple[str, Sequence[str]]]) -> list[list[TextLogprob]]:
        """For each source and its translations: each one's log-probability and token count, end
        token included, by teacher forcing."""
        limit, pad = self.model.token_limit, self.compute.pad
        # A chat model's prompt must leave room for one token of the translation.
        room = limit - 1 if self._is_chat else limit
        prompts = [self.prompt.encode(Source(source))[:room] for source, _ in asked]
        leads = prompts if self._is_chat else [self._start] * len(prompts)
        owners = [at for at, (_, texts) in enumerate(asked) for _ in texts]
        rows = [
            [*lead, *self.prompt.encode_translation(text), self.prompt.end][: limit + 1]
            for lead, (_, texts) in zip(leads, asked, strict=True)
            for text in texts
        ]

        def run(batch: list[int]) -> list[TextLogprob]:
            ids, mask = pad([rows[at] for at in batch], self.prompt.end)
            inputs: dict[str, Any] = {"input_ids": ids[:, :-1]}
            if not self._is_chat:
                distinct, own = ids.new_tensor([owners[at] for at in batch]).unique(True, True)
                sources, seen = pad([prompts[at] for at in distinct.tolist()], self.prompt.end)
                encoded = self._network.get_encoder()(input_ids=sources, attention_mask=seen)
                inputs = {
                    "decoder_input_ids": ids[:, :-1],
                    "encoder_outputs": (encoded.last_hidden_state[own],),
                    "attention_mask": seen[own],
                }
            starts = [len(leads[owners[at]]) for at in batch]
            first, columns = min(starts), torch.arange(ids.shape[1], device=ids.device)
            mask = (mask * (columns >= ids.new_tensor(starts)[:, None]))[:, first:]
            logits = self._network(**inputs, use_cache=False).logits[:, first - 1 :].float()
            totals = logits.logsumexp(-1)
            self.compute.require_finite(totals, "the translation model")
            picked = logits.gather(-1, ids[:, first:, None])[..., 0] - totals
            return list(zip((picked * mask).sum(1).tolist(), mask.sum(1).tolist(), strict=True))

        lengths = [max(len(row), len(prompts[at])) for row, at in zip(rows, owners, strict=True)]
        # A CPU's batches are small already, and other ones would move the scores' last bits.
        sized = None if self.compute.device.type == "cpu" else self._network
        scored = iter(self.compute.in_batches(lengths, run, sized, predicted=1))
        return [[next(scored) for _ in texts] for _, texts in asked]
