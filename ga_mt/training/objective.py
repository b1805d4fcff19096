"""Cross-entropy plus InfoNCE: each decoder state must pick out later ones from the batch."""

from typing import Any

import torch
from torch.nn import functional

from ga_mt.training import TrainingOptions

PADDING = -100
"""The label that transformers leaves out of its loss."""


def contrast(
    states: torch.Tensor,
    futures: torch.Tensor,
    is_token: torch.Tensor,
    matrix: torch.Tensor,
    offset: int,
    span: int,
) -> torch.Tensor:
    """The log-bilinear score of each state (row) with each target (column) of the batch.

    A state's own target is on the diagonal. A span that reaches into padding is left out.
    """
    if states.shape[1] < offset + span:
        return states.new_zeros(0, 0)
    is_whole = is_token[:, offset:].unfold(1, span, 1).all(dim=-1)
    targets = futures[:, offset:].unfold(1, span, 1)[is_whole].mean(dim=-1)
    contexts = states[:, : is_whole.shape[1]][is_whole]
    width = states.shape[-1]
    # The states' size differs a thousandfold between layers and models.
    contexts, targets = (functional.layer_norm(rows, [width]) for rows in (contexts, targets))
    scores: torch.Tensor = contexts @ matrix.T @ targets.T / width**0.5
    return scores


def info_nce(scores: torch.Tensor) -> torch.Tensor:
    """Return each state's loss, from the scores that `contrast` gives."""
    return scores.logsumexp(dim=1) - scores.diagonal()


class PredictiveModel(torch.nn.Module):
    """A translation model, one matrix per offset, and the frozen model whose states they predict.

    Were the future states its own, the model could lower the loss by copying the past into them.
    """

    accepts_loss_kwargs = False  # Or the trainer would add its own keywords to the inputs.

    def __init__(self, network: Any, frozen: Any, options: TrainingOptions) -> None:
        super().__init__()
        self.network = network
        self.frozen = frozen.requires_grad_(False) if options.weight else None
        self.options = options
        width = network.get_decoder().get_input_embeddings().weight.shape[1]
        # Zeros draw no random number, so a run differs from its baseline by the loss alone.
        matrices = torch.zeros(len(options.offsets), width, width)
        self.matrices = torch.nn.Parameter(matrices, requires_grad=bool(options.weight))

    def forward(self, labels: torch.Tensor, **inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        loss, contrasts = self.run(labels, **inputs)
        if terms := [info_nce(scores).mean() for scores in contrasts if len(scores)]:
            loss = loss + self.options.weight * torch.stack(terms).mean()
        return {"loss": loss}

    def run(
        self, labels: torch.Tensor, **inputs: torch.Tensor
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """Return the cross-entropy, and the scores at each offset."""
        given = {**inputs, "use_cache": False, "output_hidden_states": self.frozen is not None}
        output = self.network(labels=labels, **given)
        if self.frozen is None:
            return output.loss, []
        layer, span = self.options.layer, self.options.span
        with torch.no_grad():
            futures = self.frozen.eval()(**given).decoder_hidden_states[layer]
        states = output.decoder_hidden_states[layer]
        return output.loss, [
            contrast(states, futures, labels != PADDING, matrix, offset, span)
            for matrix, offset in zip(self.matrices, self.options.offsets, strict=True)
        ]
