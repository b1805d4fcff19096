"""Fine-tuning with contrastive predictive coding.

Its options are here, away from torch, so that `ga-mt --help` can list them quickly.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator


class TrainingOptions(BaseModel):
    """The options of `ga-mt train` and `ga_mt.train`. The first four shape the loss."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    weight: float = Field(default=0.1, ge=0, description="of InfoNCE; 0 is plain fine-tuning")
    offsets: tuple[PositiveInt, ...] = Field(
        default=(1, 2, 4), min_length=1, description="how many tokens ahead a state predicts"
    )
    layer: int = Field(default=-1, description="of the decoder; 1 is the first and -1 the last")
    span: PositiveInt = Field(default=1, description="future states averaged into one target")
    steps: PositiveInt = Field(description="updates of the weights")
    batch_size: PositiveInt = Field(default=32, description="pairs in a step, and so its negatives")
    learning_rate: float = Field(default=3e-4, gt=0, description="at its peak")
    seed: int = Field(default=0, ge=0, lt=2**32, description="of the data's order and of dropout")
    prompt: str | None = Field(default=None, description="the model's input, as for translate")
    save_every: PositiveInt = Field(default=200, description="steps between checkpoints")
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="auto, cpu or cuda")

    @field_validator("offsets")
    @classmethod
    def _in_order(cls, offsets: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(offsets)))
