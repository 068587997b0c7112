from collections.abc import Callable, Mapping
from typing import Any

_Callback = Callable[[], object]
_Setting = Mapping[str, float | str]
_Numbers = tuple[list[float], list[float]]
version: str

class Reading:
    time_s: float
    gpu_energy_j: float | None
    gpu_energy_error_j: float | None
    cpu_energy_j: float | None
    note: str

class Region:
    def __init__(self, gpu: str, sync: _Callback, /) -> None: ...
    def stop(self) -> None: ...
    def reading(self) -> Reading: ...

class Hold:
    def __init__(self, setting: _Setting, gpu: str, found: _Setting | None, force: bool, /) -> None: ...
    def release(self) -> None: ...

class Tuner:
    def __init__(
        self,
        gpu: str,
        sync: _Callback | None,
        objective: str,
        max_slowdown: float | None,
        host_power_w: float,
        warmup_steps: int,
        name: str,
        found: _Setting | None,
        force: bool,
        rank: int,
        ranks: int,
        start: Callable[[_Numbers], object] | None,
        poll: Callable[[], _Numbers | None] | None,
        /,
    ) -> None: ...
    def step(self, work: float, /) -> None: ...
    def pause(self) -> None: ...
    def resume(self) -> None: ...
    def close(self) -> None: ...
    def searching(self) -> bool: ...
    def status(self) -> dict[str, Any]: ...

def profile(
    work: _Callback, gpu: str, sync: _Callback, duration_s: float, reset: _Callback | None, name: str, /
) -> dict[str, Any]: ...
def mark_phase(name: str, /) -> None: ...
def stored_best(name: str, gpu: str, /) -> _Setting | None: ...
