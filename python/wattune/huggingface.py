"""`Trainer(..., callbacks=[WattuneCallback()])` tunes a Hugging Face training run."""

import sys
from typing import Any

from transformers import TrainerCallback

from ._callbacks import figures_to_log, work_in
from ._tuning import Tuner


class WattuneCallback(TrainerCallback):  # type: ignore[misc]
    """It takes the options of `wattune.Tuner`. Once training has begun, `tuner` is that Tuner."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self.tuner: Tuner | None = None
        self._work = 0.0
        self._hook: Any = None

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        self._stop()
        self.tuner = Tuner(**self._options)
        # A callback is not shown the batch, but the model is.
        self._hook = model.register_forward_pre_hook(self._count, with_kwargs=True)
        self._come_before_the_loggers(sys._getframe(1).f_locals.get("self"))

    # The Trainer calls its loggers before the user's callbacks, so they would not see what `on_log` adds.
    def _come_before_the_loggers(self, handler: Any) -> None:
        callbacks = getattr(handler, "callbacks", [])
        if self in callbacks[1:]:
            handler.callbacks = [callbacks[0], self, *(other for other in callbacks[1:] if other is not self)]

    def _count(self, module: Any, args: Any, kwargs: Any) -> None:
        if module.training:
            self._work += work_in(kwargs) or work_in(args) or 1

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        if self.tuner:
            self.tuner.resume()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self.tuner:
            self.tuner.step(self._work or 1)
            self._work = 0
            self.on_epoch_end(args, state, control)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self.tuner and (control.should_evaluate or control.should_save):
            self.tuner.pause()

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float] | None = None, **_: Any) -> None:
        if self.tuner and logs is not None and state.log_history:
            figures = figures_to_log(self.tuner.status)
            logs.update(figures)
            state.log_history[-1].update(figures)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._stop()

    def _stop(self) -> None:
        if self.tuner:
            self.tuner.close()
            self._hook.remove()
