"""`Trainer(callbacks=[WattuneCallback()])` tunes a Lightning training run."""

from typing import Any

from lightning.pytorch import Callback

from ._callbacks import figures_to_log, work_in
from ._tuning import Tuner


class WattuneCallback(Callback):  # type: ignore[misc]
    """It takes the options of `wattune.Tuner`. Once training has begun, `tuner` is that Tuner."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self.tuner: Tuner | None = None

    # A strategy that spawns its ranks pickles the callbacks, and each rank makes a Tuner of its own.
    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"tuner": None}

    def on_train_start(self, *_: Any) -> None:
        self.tuner = Tuner(**self._options)

    def on_train_batch_start(self, *_: Any) -> None:
        if self.tuner:
            self.tuner.resume()

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, batch_index: int) -> None:
        if not self.tuner:
            return
        self.tuner.step(work_in(batch) or 1)
        if trainer.is_global_zero and (batch_index + 1) % max(1, trainer.log_every_n_steps) == 0:
            figures = figures_to_log(self.tuner.status)
            for logger in trainer.loggers if figures else ():
                logger.log_metrics(figures, step=trainer.global_step)

    def on_validation_start(self, *_: Any) -> None:
        if self.tuner:
            self.tuner.pause()

    on_save_checkpoint = on_validation_start

    def on_train_end(self, *_: Any) -> None:
        if self.tuner:
            self.tuner.close()

    on_exception = on_train_end
