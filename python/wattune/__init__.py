"""Measure a GPU's energy, and tune its clocks from inside a loop. Failures are raised as RuntimeError."""

from ._core import mark_phase
from ._core import version as __version__
from ._measuring import Phase, Point, Profile, Region, measure, profile
from ._tuning import Estimate, Setting, Tuner, TunerStatus, hold, stored_best

__all__ = [
    "Estimate",
    "Phase",
    "Point",
    "Profile",
    "Region",
    "Setting",
    "Tuner",
    "TunerStatus",
    "__version__",
    "hold",
    "mark_phase",
    "measure",
    "profile",
    "stored_best",
]
