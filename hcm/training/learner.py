"""The LightningModule of a model that learns without gradients."""

from typing import Any

from hcm.training.checkpoint import ModelModule
from hcm.training.data import WholeData


class LearnerModule(ModelModule):
    """Fits `model` in one training step, on the CPU, whichever accelerator the Trainer has."""

    def __init__(self, model: Any = None) -> None:
        super().__init__(model)
        self.automatic_optimization = False

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, batch: WholeData, batch_index: int) -> None:
        declared = {} if batch.alphabet is None else {"alphabet": batch.alphabet}
        self.model.fit(batch.data, **declared)
        # Lightning's stand-in optimiser does nothing but advance `global_step`.
        self.optimizers().step()  # type: ignore[union-attr]
        self.trainer.should_stop = True

    def validation_step(self, batch: WholeData, batch_index: int) -> None:
        self.log("validation_bits", -self.model.score(batch.data), batch_size=1)

    def test_step(self, batch: WholeData, batch_index: int) -> None:
        self.log("test_bits", -self.model.score(batch.data), batch_size=1)
