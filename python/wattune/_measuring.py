import copy
import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, ParamSpec, TypeVar, overload

from . import _core
from ._devices import Callback, Gpu, gpu_names, synchroniser

P = ParamSpec("P")
R = TypeVar("R")


class Region:
    """A `with` block's time and energy, readable after it. An energy that is unknown is None, and `note` says why."""

    def __init__(self, gpu: Gpu = None, sync: Callback | None = None) -> None:
        self._names = gpu_names(gpu)
        self._sync = synchroniser(self._names, sync)
        self._ended = False

    def __enter__(self) -> "Region":
        self._ended = False
        self._region = _core.Region(self._names, self._sync)
        return self

    def __exit__(self, *_: object) -> None:
        self._region.stop()
        self._ended = True

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        """Measures each call, and prints its figures to standard error. This region then holds the latest."""

        @functools.wraps(function)
        def measured(*args: P.args, **options: P.kwargs) -> R:
            with copy.copy(self) as call:
                result = function(*args, **options)
            self._region, self._ended = call._region, True
            print(f"{function.__qualname__}: {call}", file=sys.stderr)
            return result

        return measured

    def __str__(self) -> str:
        return _core.reading_text(self._reading()) if self._ended else "not measured yet"

    def __repr__(self) -> str:
        return f"<wattune.Region: {self}>"

    def _reading(self) -> _core.Reading:
        if not self._ended:
            raise RuntimeError("a region's figures can be read after its `with` block")
        return self._region.reading()

    @property
    def time_s(self) -> float:
        return self._reading().time_s

    @property
    def gpu_energy_j(self) -> float | None:
        return self._reading().gpu_energy_j

    @property
    def gpu_energy_error_j(self) -> float | None:
        return self._reading().gpu_energy_error_j

    @property
    def cpu_energy_j(self) -> float | None:
        return self._reading().cpu_energy_j

    @property
    def note(self) -> str:
        return self._reading().note


@overload
def measure(gpu: Gpu = None, *, sync: Callback | None = None) -> Region: ...
@overload
def measure(gpu: Callable[P, R], /) -> Callable[P, R]: ...
def measure(gpu: Gpu | Callable[P, R] = None, *, sync: Callback | None = None) -> Region | Callable[P, R]:
    """For a `with` block, or as a decorator. Regions may be nested."""
    return Region()(gpu) if callable(gpu) else Region(gpu, sync)


class Point(NamedTuple):
    t_s: float
    power_w: float
    low_w: float
    high_w: float


class Phase(NamedTuple):
    name: str
    start_s: float
    end_s: float
    energy_j: float | None


@dataclass(frozen=True)
class Profile:
    """One run's power over time, with a 95% band. Where there are no points, `why_unresolved` says why."""

    time_s: float
    energy_j: float | None
    energy_error_j: float | None
    idle_power_w: float | None
    peak_power_w: float | None
    resolution_s: float | None
    why_unresolved: str
    points: list[Point]
    phases: list[Phase]


def profile(
    work: Callback,
    gpu: Gpu = None,
    *,
    duration_s: float = 30,
    reset: Callback | None = None,
    name: str = "",
    sync: Callback | None = None,
) -> Profile:
    """Repeats `work`, which may call `mark_phase`. `reset` runs unmeasured between runs. With a name it is stored."""
    names = gpu_names(gpu)
    fields = _core.profile(work, names, synchroniser(names, sync), duration_s, reset, name)
    fields["points"] = list(map(Point._make, fields["points"]))
    fields["phases"] = list(map(Phase._make, fields["phases"]))
    return Profile(**fields)
