"""Reduces numbers over the ranks of a torch.distributed job, through the key-value store that the job already has.

A collective would hang the job if one rank left it out, and would have to keep its place among the job's own. The store
needs neither. A thread of ours talks to it in short requests, so a training step never waits.
"""

import json
import logging
import os
import queue
import secrets
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Literal, TypeVar

Numbers = tuple[list[float], list[float]]
T = TypeVar("T")

# Ranks form a tree, so that none reads more than this many others.
FAN_IN = 16
# How long the first reduction waits for the other ranks' Tuners to show up.
JOIN_S = 10.0
# Ranks ask the store about this often in all, and each at most 200 times a second.
REQUESTS_PER_S, SHORTEST_PAUSE_S = 20_000, 0.005


def _count_in(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() and 0 < int(text) < 2**31 else 1


def launched_ranks() -> int:
    return _count_in("WORLD_SIZE")


def spans_machines() -> bool:
    return "LOCAL_WORLD_SIZE" in os.environ and launched_ranks() > _count_in("LOCAL_WORLD_SIZE")


class _Ended(Exception):
    pass


class Team:
    _made = 0

    def __init__(self, store: Any, rank: int, size: int, serial: int = 0) -> None:
        self.rank, self.size = rank, size
        # Once there is no team: "alone" if no other rank has a Tuner, "apart" if only some do, or else "ended".
        self.outcome: Literal["alone", "apart", "ended"] | None = None
        self._store = store
        self._leader_key = f"wattune/{serial}/leader"
        self._prefix = ""
        self._rounds: queue.SimpleQueue[Numbers | None] = queue.SimpleQueue()
        self._result: Numbers | None = None
        self._first_round_at: float | None = None
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._run, name="wattune", daemon=True)
        self._pid = os.getpid()

    @classmethod
    def of_this_process(cls) -> "Team | None":
        distributed = sys.modules.get("torch.distributed")
        if not (distributed and distributed.is_available() and distributed.is_initialized()):
            return None
        if distributed.get_world_size() < 2:
            return None
        # A job's second Tuners are another team than its first.
        cls._made += 1
        store = distributed.distributed_c10d._get_default_store()
        return cls(store, distributed.get_rank(), distributed.get_world_size(), cls._made)

    def join(self) -> None:
        self._thread.start()

    def start(self, numbers: Numbers) -> None:
        self._first_round_at = self._first_round_at or time.monotonic()
        self._rounds.put(numbers)

    def poll(self) -> Numbers | None:
        result = self._result
        if result is not None:
            self._result = None
        return result

    def leave(self) -> None:
        if os.getpid() == self._pid:
            self._leaving.set()
            self._rounds.put(None)
            self._thread.join(timeout=2)

    def _run(self) -> None:
        try:
            # Every rank has to find this out, and not only those that come to need it.
            if not hasattr(self._store, "check"):
                raise NotImplementedError("this PyTorch is too old, since its Store has no `check`")
            self._lead() if self.rank == 0 else self._follow()
            number = 0
            while not self.outcome and (numbers := self._rounds.get()):
                number += 1
                self._result = self._reduce(number, numbers)
        except Exception as error:
            # A RuntimeError is how PyTorch says that the store has gone.
            if isinstance(error, NotImplementedError) or not isinstance(error, _Ended | RuntimeError):
                logging.getLogger("wattune").warning("wattune is not tuning, and the job runs on untouched: %s", error)
        self.outcome = self.outcome or "ended"
        try:
            if self._leaving.is_set() and self._prefix:
                self._store.add(f"{self._prefix}/left", 1)
        except RuntimeError:
            pass
        self._store = None

    def _wait_for(self, look: Callable[[], T | None]) -> T:
        pause_s = max(SHORTEST_PAUSE_S, self.size / REQUESTS_PER_S)
        began = time.monotonic()
        while (found := look()) is None:
            waited_s = time.monotonic() - began
            has_left = waited_s > 0.5 and self._prefix and self._store.add(f"{self._prefix}/left", 0) > 0
            if has_left or self._leaving.wait(max(pause_s, min(1, waited_s / 20))):
                raise _Ended
        return found

    # Reading a key that is missing would block the job's own use of the store.
    def _read(self, key: str) -> Any:
        return json.loads(self._store.get(key)) if self._store.check([key]) else None

    def _is_late(self, patience: float = 1) -> bool:
        return self._first_round_at is not None and time.monotonic() > self._first_round_at + patience * JOIN_S

    # After an elastic restart the store still holds the keys of the attempt before, so each team has a name of its own.
    def _lead(self) -> None:
        prefix = f"wattune/{secrets.token_hex(8)}"
        self._store.set(self._leader_key, json.dumps(prefix))

        def joined() -> int | None:
            count: int = self._store.add(f"{prefix}/joined", 0)
            return count if count == self.size - 1 or self._is_late() else None

        count = self._wait_for(joined)
        self._store.set(f"{prefix}/whole", json.dumps(count == self.size - 1))
        self._prefix = prefix
        if count < self.size - 1:
            self.outcome = "apart" if count else "alone"

    def _follow(self) -> None:
        joined = ""

        def is_whole() -> bool | None:
            nonlocal joined
            prefix = self._read(self._leader_key)
            whole: bool | None = prefix and self._read(f"{prefix}/whole")
            if prefix == joined and whole is not None:
                return whole
            if prefix and prefix != joined and whole is None:
                self._store.add(f"{prefix}/joined", 1)
                joined = prefix
            return False if self._is_late(patience=2) else None

        if self._wait_for(is_whole):
            self._prefix = joined
        else:
            self.outcome = "apart"

    # Each rank has one key, which it overwrites only after the round's result has shown that it was read.
    def _reduce(self, number: int, numbers: Numbers) -> Numbers:
        def posted_by(rank: int) -> Numbers:
            def look() -> Numbers | None:
                entry = self._read(f"{self._prefix}/{rank}")
                return (entry[1], entry[2]) if entry and entry[0] == number else None

            return self._wait_for(look)

        sums, maxima = numbers
        for child in range(FAN_IN * self.rank + 1, min(FAN_IN * (self.rank + 1) + 1, self.size)):
            more_sums, more_maxima = posted_by(child)
            sums, maxima = [a + b for a, b in zip(sums, more_sums)], list(map(max, maxima, more_maxima))
        self._store.set(f"{self._prefix}/{self.rank}", json.dumps([number, sums, maxima]))
        return posted_by(0) if self.rank else (sums, maxima)
