"""Every setting, with its type, default and description."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from ga_mt.plugins import metric_name, recorded, short_name
from ga_mt.redaction import HASHED, SERVER_KEY_VARIABLES, hashed, map_texts, refuse_secrets
from ga_mt.settings.presets import preset_values, with_preset
from ga_mt.settings.values import read_list, read_pairs, read_trust

RAY_SETTINGS = ("ray", "workers", "replicas", "gpu_share", "gpu_memory", "ray_timeout")
SERVER_SETTINGS = ("server", "server_requests", "server_timeout", "server_retries", "replies")
JUDGE_SETTINGS = ("llm_server", "llm_prompt", "llm_qe_prompt")
ADDRESS_SETTINGS = ("server", "llm_server", "ray")
_ATTACK_METRICS = ("target", "judge", "compare")
_METRIC_SETTINGS = ("fitness", "held_out", "veto", "trust", "system_judge", *_ATTACK_METRICS)
MACHINE_SETTINGS = frozenset(
    {*RAY_SETTINGS, *SERVER_SETTINGS, "llm_server", "device", "batch_tokens", "plugin_timeout"}
    | {"in_flight", "merge_requests"}
)
"""They say where and how fast a run goes, and move at most the last bits of a neural score."""

SERVED_ORIGIN = "server"
GIVEN_TRUST = {"given": 1, "given:lower": -1}
"""The values of `trust` that take the user's own scores, and whether higher ones are better."""

StrategyName = Literal[
    "beam+epsilon",
    "greedy",
    "beam",
    "diverse-beam",
    "uniform-beam",
    "ancestral",
    "top-k",
    "nucleus",
    "epsilon",
]
Rate = Annotated[float, Field(ge=0, le=1)]
PluginName = Annotated[str, PlainValidator(metric_name)]
StageName = Annotated[str, AfterValidator(lambda name: short_name(name))]

_PLACEHOLDERS = {
    "prompt": (["{source}"], ["{context}"]),
    "system_prompt": ([], []),
    "llm_prompt": (["{translation}", "{reference}"], ["{source}"]),
    "llm_qe_prompt": (["{translation}", "{source}"], []),
}
"""Those that each prompt must have, and those that it may have beside the languages' names."""
# A name in single braces. JSON and doubled braces are text.
_PLACEHOLDER = re.compile(r"(?<!\{)\{\s*[^\W\d][\w -]*\}(?!\})")
_RAY_ADDRESS = re.compile(r"local|off|auto|(?:[\w.-]+|\[?[\da-fA-F:]+]?):(?P<port>[0-9]+)")

TOPICS: list[str] = []
"""The headings of `--help-all`, in order."""


def _topic(heading: str) -> Callable[..., Any]:
    """Return a function that makes a setting under this heading."""
    TOPICS.append(heading)
    field = partial(Field, json_schema_extra={"topic": heading})
    return lambda default, help, **limits: field(default, description=help, **limits)


_common = _topic("common settings")
attack_setting = _topic("attack")
_sampling = _topic("sampling from a model")
_served = _topic("served models")
_voting = _topic("pseudo-references")
_judging = _topic("fitness and judges")
_search = _topic("search")
_lexical = _topic("dictionaries")
_surprisal = _topic("surprisal")
_devices = _topic("models and devices")
_cluster = _topic("Ray and clusters")


def plugin_texts(settings: Mapping[str, Any]) -> list[str]:
    """Every metric that the settings name, as it was typed."""
    values = filter(None, map(settings.get, _METRIC_SETTINGS))
    return [text for value in values for text in ([value] if isinstance(value, str) else value)]


def with_hashes(
    settings: dict[str, Any], record: Callable[[str], str] = recorded
) -> dict[str, Any]:
    """The settings as a file may hold them. A command or a request's field may be a key."""
    hidden = {n: map_texts(record, settings[n]) for n in _METRIC_SETTINGS if n in settings}
    if fields := settings.get("extra_body"):
        hidden["extra_body"] = {name: hashed(value) for name, value in fields.items()}
    return settings | hidden


class Settings(BaseModel):
    """Everything that decides a run's results: a preset's values, and any that are given.

    With no `preset`, this starts from `consensus`, which downloads nothing. `load_settings` starts
    from the commands' default, and also reads files.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )

    preset: str = "consensus"

    model: str | None = _common(
        None, "translation model to sample from (default, with no candidates: OPUS-MT)"
    )
    n: int | None = _common(
        None, "candidates per source, in a file or from the model (default: 25)", ge=1
    )
    strategy: StrategyName = _sampling(
        "beam+epsilon", f"how to decode: {', '.join(get_args(StrategyName))}"
    )
    beam_size: int = _sampling(5, "how many of beam+epsilon's candidates are the beam", ge=0)
    epsilon: float = _sampling(0.02, "least probability of a sampled token", gt=0, le=1)
    top_k: int = _sampling(30, "tokens that top-k sampling draws from", ge=1)
    top_p: float = _sampling(0.85, "probability mass for nucleus or a server", gt=0, le=1)
    temperature: float = _sampling(1.0, "below 1, samples keep closer to the likeliest", ge=0)
    min_p: Rate = _sampling(0.0, "least probability of a sampled token, as a part of the top one's")
    diversity: float = _sampling(0.7, "diverse-beam's penalty for a token already taken", ge=0)
    regulariser: float = _sampling(0.5, "uniform-beam's weight on squared surprisals", ge=0)
    entropy_samples: int = _sampling(100, "ancestral samples for an estimate of entropy", ge=2)
    prompt: str | None = _sampling(
        None, "the model's input, with {source}, {source_language} and {target_language}"
    )
    system_prompt: str | None = _sampling(
        None, "a chat model's system message, with {source_language} and {target_language}"
    )
    context_segments: int = _sampling(5, "with --documents: earlier sources that it sees", ge=1)

    server: str | None = _served(None, "an OpenAI-compatible server that runs --model")
    max_tokens: int | None = _served(None, "most tokens in a sample (default: the server's)", ge=1)
    extra_body: dict[str, Any] = _served({}, "further fields for every request, as a JSON object")
    server_requests: int = _served(16, "most requests in flight, for each model", ge=1, le=1000)
    server_timeout: float = _served(300, "seconds to wait for a reply", gt=0, le=1e6)
    server_retries: int = _served(5, "further tries after a time-out, a 429 or a 5xx", ge=0)
    replies: str | None = _served(None, "where replies are kept (default: in the run folder)")
    llm_server: str | None = _served(None, "server of --llm, llm and llm-qe (default: --server)")
    llm_prompt: str | None = _served(None, "llm's input: {translation}, {reference}, {source}")
    llm_qe_prompt: str | None = _served(None, "llm-qe's input: {translation}, {source}")

    fitness: dict[PluginName, float] = _common(
        {"chrf": 0.5, "bleu": 0.5}, "metrics to optimise and their weights: chrf=0.5,bleu=0.5"
    )
    floor: float | None = _judging(
        0.01, "how far below the best candidate's consensus a text may fall, or none", ge=0
    )
    held_out: tuple[PluginName, ...] = _common(
        (), "metrics that judge the result and never steer it"
    )
    veto: PluginName | None = _judging(
        None, "a metric that sends a segment back to its reranked candidate if it scores lower"
    )
    checker: str | None = _judging(
        None, "a language model that refuses edits which make a text less likely, or none"
    )
    lm: str | None = _surprisal(None, "language model for surprisal, or none")
    source_lm: str | None = _surprisal(None, "language model for the source (default: the same)")
    uniformity_norms: dict[str, tuple[float, Annotated[float, Field(gt=0)]]] = _surprisal(
        {}, "each language's mean and deviation of CV: en=0.7:0.15,de=0.6:0.1"
    )
    max_references: int | None = _voting(None, "most pseudo-references for a neural metric", ge=1)
    aggregate_references: bool = _voting(
        False, "score COMET against the mean of the pseudo-references' embeddings"
    )
    probability_weights: bool = _voting(
        False, "weight pseudo-references by the model's probability, not by their count"
    )
    system_weights: dict[str, Annotated[float, Field(ge=0, le=1e6)]] = _voting(
        {}, "each system's weight as a pseudo-reference (default: 1): NAME=2,NAME=0.5"
    )
    trust: PluginName | tuple[PluginName, ...] | None = _common(
        None,
        "reference-free metrics, such as metricx-qe, that rate candidates; or given, given:lower",
    )
    system_judge: PluginName | None = _common(
        "auto",
        "a metric, such as llm-qe, that ranks the systems on a sample, as a check of --trust",
    )
    system_judge_calls: int | None = _voting(
        None, "most texts that --system-judge scores (default: 60 for each system)", ge=1
    )
    ratings: str | None = _voting(
        None, "your own scores as the system judge: a filled-in sheet, or segment, system and score"
    )
    trust_sharpness: float = _voting(2.0, "how much more a trusted vote weighs", ge=0, le=100)
    trust_system_factor: float = _voting(
        4.0, "how much a system's mean score counts beside a candidate's own", ge=0, le=100
    )
    health_check: bool = _voting(
        True, "leave out systems that are misaligned, tokenised, garbled or in another language"
    )
    consistency: float = _voting(
        0.2, "fitness lost for breaking with a document's choice of words; 0 is off", ge=0, le=1
    )
    local_quotes: bool = _voting(
        False, "prefer the target language's own quotation marks, where a candidate has them"
    )

    operators: Literal["aligned", "paper"] = _search("aligned", "aligned or paper")
    mutations: dict[PluginName, Annotated[float, Field(ge=0, le=1e6)]] = _search(
        {}, "weighted, as in paper=1,python:mine.py:name=2 (default: rewording,dictionary,wordlist)"
    )
    crossover: PluginName | None = _search(
        "auto", "auto, sentence, one-point, fusion, python:FILE.py:NAME, or none"
    )
    llm: str | None = _search(None, "chat model of fusion and post-edit: local, or on --llm-server")
    llm_calls: int = _search(4, "most calls of --llm per segment", ge=1)
    selection: PluginName = _search("tournament", "tournament, nsga2, or python:FILE.py:NAME")
    population: int = _search(32, "individuals in a generation", ge=2)
    generations: int = _common(30, "most generations; 0 is MBR reranking", ge=0)
    patience: int | None = _search(4, "stop after so many generations without a gain", ge=1)
    least_gain: float = _search(0.0, "the least gain in fitness that is worth an edit", ge=0)
    evidence: bool = _search(True, "make an edit only if a model or a clear vote bears it out")
    budget: int | None = _search(None, "most distinct texts to score per segment", ge=1)
    elite: int = _search(2, "best individuals that survive unchanged", ge=0)
    tournament: int = _search(3, "individuals that compete for each parent's place", ge=1)
    crossover_rate: Rate = _search(0.3, "chance that two parents cross")
    mutation_rate: Rate = _search(1.0, "chance that a child is mutated")
    dictionary: tuple[str, ...] = _lexical((), "bilingual dictionaries to mutate from")
    wordlist: tuple[str, ...] = _lexical((), "target-language wordlists to mutate from")
    glossary: tuple[str, ...] = _lexical((), "dictionaries of terms that must be in the output")
    dictionary_format: Literal["auto", "pairs", "csv", "dictd", "per-sentence"] = _lexical(
        "auto", "how to read dictionaries: auto, pairs, csv, dictd or per-sentence"
    )
    dictionary_allowance: int = _lexical(
        2, "new dictionary words in a text that the floor overlooks", ge=0
    )
    guards: bool = _judging(True, "protect URLs, numbers and the like, and refuse damaged text")
    seed: int = _common(0, "seed of sampling and search")

    device: str = _devices(
        "auto", "auto, cpu, cuda, cuda:N or mps", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$"
    )
    dtype: Literal["auto", "float32", "float16", "bfloat16", "int8"] = _devices(
        "auto", "precision of the networks: auto, float32, bfloat16, float16 or int8"
    )
    batch_tokens: int | None = _devices(None, "most tokens in a batch, padding included", ge=1)

    plugin_timeout: float = _judging(600, "seconds that a plug-in may take to answer", gt=0, le=1e6)
    replace_model: dict[str, str] = _devices(
        {}, "models to use in place of a preset's or default's: NAME=PATH,NAME=PATH"
    )

    ray: str | None = _cluster(
        None, "local, off, or a cluster's address (default: local with several GPUs or workers)"
    )
    workers: int | None = _cluster(None, "Ray actors that run the search", ge=1)
    replicas: dict[StageName, Annotated[int, Field(ge=1, le=10_000)]] = _cluster(
        {}, "actors for a stage, in place of the plan's: sampler=3,surprisal=1"
    )
    gpu_share: dict[StageName, Annotated[float, Field(ge=0, le=1)]] = _cluster(
        {}, "the part of a GPU that each actor of a stage holds: sampler=0.5"
    )
    gpu_memory: float | None = _cluster(
        None, "gigabytes on each GPU (default: what the smallest one reports)", gt=0
    )
    in_flight: int | None = _cluster(None, "most segments in progress at once", ge=1, le=10_000)
    merge_requests: bool | None = _cluster(
        None, "put several segments in one batch (default: to sample, and on a GPU to score)"
    )
    ray_timeout: float = _cluster(900, "seconds to wait for an actor to be ready", gt=0, le=1e6)

    @property
    def merges_sampling(self) -> bool:
        return self.merge_requests is not False

    @property
    def candidate_count(self) -> int:
        """How many candidates a model makes."""
        return 1 if self.strategy == "greedy" else self.n or 25

    @property
    def sampled_origins(self) -> tuple[str, ...]:
        """What the model's candidates are called."""
        return (SERVED_ORIGIN,) if self.server else tuple(self.strategy.split("+"))

    @property
    def names_a_judge(self) -> bool:
        return bool(self.ratings) or self.system_judge not in (None, "auto")

    @property
    def checks_every_edit(self) -> bool:
        """A preset's own checker is not asked about an edit that has an independent witness."""
        return self.checker != preset_values(self.preset).get("checker")

    @property
    def crosses_sentences(self) -> bool:
        is_on = self.generations and self.crossover_rate and self.operators == "aligned"
        return bool(is_on) and self.crossover in ("auto", "sentence", "fusion")

    def substitute(self, model: str) -> str:
        return self.replace_model.get(model, model)

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: Any) -> Any:
        return cls._with_defaults(given) if isinstance(given, dict) else given

    @classmethod
    def _with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        return with_preset({"preset": cls.model_fields["preset"].default, **given})

    @model_serializer(mode="wrap", when_used="json")
    def _record(self, dump: Any) -> dict[str, Any]:
        return with_hashes(dump(self))

    @field_validator("*", mode="before")
    @classmethod
    def _read(cls, value: Any, info: ValidationInfo) -> Any:
        name = str(info.field_name)
        # Secrets are refused first, before any other message could quote the value.
        if name in (*_METRIC_SETTINGS, "extra_body", "replicas", "gpu_share"):
            if HASHED.search(str(value)):
                raise ValueError(
                    "it holds only a hash; write the command or the value in its place"
                )
        elif name not in (*ADDRESS_SETTINGS, *_PLACEHOLDERS):
            refuse_secrets(str(value))
        if (kind := get_origin(cls.model_fields[name].annotation)) in (dict, tuple):
            return read_pairs(name, value) if kind is dict else read_list(value)
        if isinstance(value, str) and value.lower() == "none":  # TOML and flags have no null.
            return "off" if name == "ray" else None
        value = str(value) if isinstance(value, Path) else value
        return read_trust(value) if name == "trust" else value

    @field_validator("fitness", "mutations")
    @classmethod
    def _drop_unweighted(cls, weights: dict[str, float], info: ValidationInfo) -> dict[str, float]:
        kind = "metric" if info.field_name == "fitness" else "mutation"
        if not any(weights.values()) and (weights or kind == "metric"):
            raise ValueError(f"give at least one {kind} a weight other than 0")
        return {name: weight for name, weight in weights.items() if weight}

    @field_validator(*_PLACEHOLDERS)
    @classmethod
    def _check_prompt(cls, prompt: str | None, info: ValidationInfo) -> str | None:
        required, optional = _PLACEHOLDERS[str(info.field_name)]
        known = [*required, "{source_language}", "{target_language}", *optional]
        for placeholder in _PLACEHOLDER.findall(prompt or ""):
            if placeholder not in known:
                raise ValueError(f"{placeholder} is no placeholder; there are {', '.join(known)}")
        if prompt is not None and not all(placeholder in prompt for placeholder in required):
            raise ValueError(f"it must contain {' and '.join(required)}")
        return prompt

    @field_validator("server", "llm_server")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        # Before parsing, which takes a password with a slash in it for a port and a path.
        if "@" in url or "?" in url:
            raise ValueError(
                f"give the address alone, and a key in {' or '.join(SERVER_KEY_VARIABLES)}"
            )
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write an address such as http://127.0.0.1:8000/v1")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"

    @field_validator("ray")
    @classmethod
    def _check_ray(cls, address: str | None) -> str | None:
        found = _RAY_ADDRESS.fullmatch(address or "off")
        if not found or int(found["port"] or 0) > 65535:
            raise ValueError("write local, off, auto or HOST:PORT")
        return address
