"""How a network is trained."""

from dataclasses import dataclass

import torch
from torch import nn

from hcm.core.alphabet import END
from hcm.core.errors import check_float, check_int, check_seed


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options are those of `baselines.LSTM`."""

    learning_rate: float
    weight_decay: float
    clip: float | None
    window: int
    batch_size: int
    validation: float
    patience: int
    max_steps: int
    epochs: int | None
    seed: int | None

    def __post_init__(self) -> None:
        check_float("learning_rate", self.learning_rate, 0, ends="()")
        check_float("weight_decay", self.weight_decay, 0)
        check_float("validation", self.validation, 0, 1, ends="[)")
        if self.clip is not None:
            check_float("clip", self.clip, 0, ends="()")
        for name in ("window", "batch_size", "patience", "max_steps", "epochs"):
            if name != "epochs" or self.epochs is not None:
                object.__setattr__(self, name, check_int(name, getattr(self, name), 1))
        object.__setattr__(self, "seed", check_seed(self.seed))

    def optimizer(self, network: nn.Module) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            network.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )

    def clip_gradients(self, network: nn.Module) -> None:
        if self.clip is not None:
            nn.utils.clip_grad_norm_(network.parameters(), self.clip, foreach=True)


def window_loss(network: nn.Module, windows: torch.Tensor, reduction: str = "mean") -> torch.Tensor:
    """Cross-entropy in nats of each step of the windows, given the steps before it."""
    logits = network(windows[:, :-1])
    loss = nn.functional.cross_entropy(
        logits.flatten(0, -2), windows[:, 1:].flatten(), ignore_index=END, reduction=reduction
    )
    if not torch.isfinite(loss):
        raise FloatingPointError("training diverged: the loss is not finite; lower learning_rate")
    return loss
