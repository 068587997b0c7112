import logging
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, ParamSpec, SupportsFloat, TypeVar

from . import _core
from ._devices import Callback, Gpu, gpu_names
from ._team import Team, launched_ranks, spans_machines

P = ParamSpec("P")
R = TypeVar("R")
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
    gpu_energy_j: float | None  # of all the job's GPUs over that time


class Tuner:
    """Tunes a loop while it runs. On any trouble it warns once, puts the GPUs back, and lets the loop run on.

    Where torch.distributed is initialised, the Tuners of all ranks act as one, on all the GPUs of the job.
    """

    def __init__(
        self,
        gpu: Gpu = None,
        max_slowdown: float | str | None = 0.05,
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
        limit = _core.parse_limit(max_slowdown) if isinstance(max_slowdown, str) else max_slowdown
        exits: list[BaseException] = []

        def keeping_exits(call: Callable[P, R]) -> Callable[P, R | None]:
            # The tuner swallows every error, but Ctrl-C is not its to swallow.
            def guarded(*args: P.args, **options: P.kwargs) -> R | None:
                try:
                    return call(*args, **options)
                except (KeyboardInterrupt, SystemExit) as request:
                    exits.append(request)
                    return None

            return guarded

        def make(team: Team | None, rank: int = 0, ranks: int = 1) -> _core.Tuner:
            # A loop that launches kernels is held to its GPU's pace by their queue, so no step has to wait for it.
            wait = keeping_exits(sync) if sync else None
            plan = (objective, limit, host_power_w, warmup_steps, name, found, force, rank, ranks)
            if team is None:
                return _core.Tuner(names, wait, *plan, None, None)
            return _core.Tuner(names, wait, *plan, keeping_exits(team.start), keeping_exits(team.poll))

        self._exits, self._make = exits, make
        self._team: Team | None = None
        ranks = launched_ranks()
        # The job may yet initialise torch.distributed, so it is asked again at the first step.
        self._may_get_team = not self._join(Team.of_this_process()) and ranks > 1
        if not self._team:
            self._tuner = make(None, 0, ranks if spans_machines() else 1)

    def _join(self, team: Team | None) -> bool:
        if team:
            if hasattr(self, "_tuner"):
                self._tuner.close()
            self._team, self._tuner = team, self._make(team, team.rank, team.size)
            team.join()
            self._leave = weakref.finalize(self, team.leave)
        return team is not None

    def __enter__(self) -> "Tuner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def step(self, work: SupportsFloat = 1) -> None:
        """Call it once after each iteration. Where steps differ in size, `work` is this one's, such as its tokens."""
        if self._may_get_team:
            self._may_get_team = False
            self._join(Team.of_this_process())
        if self._team and self._team.outcome:
            self._go_on_without(self._team)
        self._tuner.step(float(work))
        if self._exits:
            raise self._exits.pop()

    def _go_on_without(self, team: Team) -> None:
        self.close()
        if team.outcome == "alone":
            self._tuner = self._make(None)
        elif team.outcome == "apart":
            logging.getLogger("wattune").warning(
                "not every rank has a Tuner, so this one lowers the clock only as far as is safe without measuring"
            )
            self._tuner = self._make(None, team.rank, team.size)

    def pause(self) -> None:
        """What follows, until `resume` or the next step, is not the loop's usual work, such as an evaluation."""
        self._tuner.pause()

    def resume(self) -> None:
        self._tuner.resume()

    def close(self) -> None:
        """Puts the GPUs back. The results stay readable."""
        self._tuner.close()
        self._may_get_team = False
        if self._team:
            self._team = None
            self._leave()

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
        """The setting that could be held for good, or None until that is known. It may be the default."""
        return self.status.best

    @property
    def energy_saving(self) -> float | None:
        estimate = self.status.energy_saving
        return None if estimate is None else estimate.value

    @property
    def slowdown(self) -> float | None:
        estimate = self.status.slowdown
        return None if estimate is None else estimate.value
