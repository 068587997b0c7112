"""What the callbacks for Hugging Face and Lightning share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ._tuning import TunerStatus


def work_in(batch: Any) -> float | None:
    """A batch's tokens, padding included, or else its samples. None if it holds no tensor."""
    if isinstance(batch, Mapping):
        if hasattr(batch.get("input_ids"), "shape"):
            return float(math.prod(batch["input_ids"].shape))
        batch = list(batch.values())
    if isinstance(batch, Sequence) and not isinstance(batch, str | bytes):
        return next((work for work in map(work_in, batch) if work is not None), None)
    shape: Sequence[int] = getattr(batch, "shape", ())
    return float(shape[0]) if len(shape) > 0 else None


def figures_to_log(status: TunerStatus) -> dict[str, float]:
    if status.gpu_energy_j is None:
        return {}
    return {
        "wattune/gpu_energy_j": status.gpu_energy_j,
        "wattune/energy_saving": status.overall_energy_saving,
        "wattune/slowdown": status.overall_slowdown,
    }
