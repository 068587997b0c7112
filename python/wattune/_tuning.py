from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, SupportsFloat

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


class Estimate(NamedTuple):
    """A fraction with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class TunerStatus:
    """What a Tuner is doing, and what it has achieved against the GPU as found."""

    phase: Literal["warm_up", "baseline", "search", "confirm", "hold", "off"]
    setting: Setting  # in force now; empty for the GPU as found
    best: Setting | None
    energy_saving: Estimate | None  # of the best setting, as is the slowdown
    slowdown: Estimate | None
    overall_energy_saving: float  # of the job since tuning began, trials included
    overall_slowdown: float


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

    def step(self, work: SupportsFloat = 1) -> None:
        """Call it once after each iteration. Where steps differ in size, `work` is this one's, such as its tokens."""
        self._tuner.step(float(work))
        if self._exits:
            raise self._exits.pop()

    def close(self) -> None:
        """Puts the GPUs back. The results stay readable."""
        self._tuner.close()

    @property
    def searching(self) -> bool:
        return self._tuner.searching()

    @property
    def status(self) -> TunerStatus:
        """Any thread may read it at any time."""
        fields = self._tuner.status()
        for name in ("setting", "best"):
            fields[name] = _with_whole_numbers(fields[name])
        for name in ("energy_saving", "slowdown"):
            fields[name] = fields[name] and Estimate(*fields[name])
        return TunerStatus(**fields)

    @property
    def best(self) -> Setting | None:
        """None until a search has ended. It is the default setting if no other was clearly better."""
        return self.status.best

    @property
    def energy_saving(self) -> float | None:
        estimate = self.status.energy_saving
        return None if estimate is None else estimate.value

    @property
    def slowdown(self) -> float | None:
        estimate = self.status.slowdown
        return None if estimate is None else estimate.value
