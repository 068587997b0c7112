from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from . import _core
from ._devices import Callback, Gpu, gpu_names, synchroniser

Setting = dict[str, float | str]
AnySetting = Mapping[str, float | str]


def _with_whole_numbers(setting: AnySetting | None) -> Setting | None:
    if setting is None:
        return None
    return {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in setting.items()
    }


def stored_best(name: str, gpu: Gpu = None) -> Setting | None:
    """What `wattune tune --name` or a Tuner found for this model of GPU. It is empty where the default was best."""
    return _with_whole_numbers(_core.stored_best(name, gpu_names(gpu)))


@contextmanager
def hold(
    setting: AnySetting | None, gpu: Gpu = None, *, found: AnySetting | None = None, force: bool = False
) -> Iterator[None]:
    """Keeps the GPUs at these knobs for a `with` block. However the process ends, they are put back."""
    held = _core.Hold(dict(setting or {}), gpu_names(gpu), found, force)
    try:
        yield
    finally:
        held.release()


class Tuner:
    """Tunes a loop while it runs. On any trouble it warns once, puts the GPUs back, and lets the loop run on."""

    def __init__(
        self,
        gpu: Gpu = None,
        max_slowdown: float | None = 0.05,
        *,
        objective: Literal["energy", "time", "edp", "ed2p"] = "energy",
        host_power_w: float = 0,
        warmup_steps: int = 10,
        name: str = "",
        sync: Callback | None = None,
        found: AnySetting | None = None,
        force: bool = False,
    ) -> None:
        names = gpu_names(gpu)
        wait = synchroniser(names, sync)
        exits: list[BaseException] = []

        def wait_and_keep_exits() -> None:
            # The tuner swallows every error, but Ctrl-C is not its to swallow.
            try:
                wait()
            except (KeyboardInterrupt, SystemExit) as request:
                exits.append(request)

        self._exits = exits
        self._tuner = _core.Tuner(
            names, wait_and_keep_exits, objective, max_slowdown, host_power_w, warmup_steps, name, found, force
        )

    def __enter__(self) -> "Tuner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def step(self) -> None:
        """Call it once after each iteration."""
        self._tuner.step()
        if self._exits:
            raise self._exits.pop()

    def close(self) -> None:
        """Puts the GPUs back. The results stay readable."""
        self._tuner.close()

    @property
    def searching(self) -> bool:
        return self._tuner.searching()

    @property
    def best(self) -> Setting | None:
        """None until a search has ended. It is the default setting if no other was clearly better."""
        return _with_whole_numbers(self._tuner.best())

    @property
    def energy_saving(self) -> float | None:
        return self._tuner.energy_saving()

    @property
    def slowdown(self) -> float | None:
        return self._tuner.slowdown()
