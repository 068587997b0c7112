"""`Trainer(..., callbacks=[WattuneCallback()])` tunes a Hugging Face training run."""

import functools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from transformers import Trainer, TrainerCallback

from ._callbacks import figures_to_log, work_in
from ._tuning import Tuner


@functools.cache
def _wrap_train() -> None:
    """A callback is shown neither the batch nor an exception, so it has to stand around `Trainer.train` as well.

    The model is left alone, since a hook on it would be copied, saved and compiled with it.
    """
    train = Trainer.train

    @functools.wraps(train)
    def attended_train(trainer: Any, *args: Any, **options: Any) -> Any:
        with ExitStack() as stack:
            for callback in list(trainer.callback_handler.callbacks):
                if isinstance(callback, WattuneCallback):
                    stack.enter_context(callback._attending(trainer))
            return train(trainer, *args, **options)

    Trainer.train = attended_train


class WattuneCallback(TrainerCallback):  # type: ignore[misc]
    """It takes the options of `wattune.Tuner`. Once training has begun, `tuner` is that Tuner."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self.tuner: Tuner | None = None
        self._work = 0.0
        _wrap_train()

    # A Tuner cannot be copied, and a copy of the callback makes its own.
    def __reduce__(self) -> tuple[Any, ...]:
        return _new_callback, (type(self),), self.__dict__ | {"tuner": None}

    @contextmanager
    def _attending(self, trainer: Any) -> Iterator[None]:
        self._come_before_the_loggers(trainer.callback_handler)
        training_step, was_replaced = trainer.training_step, "training_step" in vars(trainer)

        @functools.wraps(training_step)
        def counted_step(model: Any, inputs: Any, *args: Any, **options: Any) -> Any:
            self._work += work_in(inputs) or 1
            return training_step(model, inputs, *args, **options)

        trainer.training_step = counted_step
        try:
            yield
        finally:
            self._stop()
            del trainer.training_step
            if was_replaced:
                trainer.training_step = training_step

    # The Trainer calls its loggers before the user's callbacks, so they would not see what `on_log` adds.
    def _come_before_the_loggers(self, handler: Any) -> None:
        callbacks = handler.callbacks
        if self in callbacks[1:]:
            handler.callbacks = [callbacks[0], self, *(other for other in callbacks[1:] if other is not self)]

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._stop()
        self.tuner, self._work = Tuner(**self._options), 0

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


def _new_callback(kind: type[WattuneCallback]) -> WattuneCallback:
    """It may be unpickled in a process that has made none."""
    _wrap_train()
    return kind.__new__(kind)
