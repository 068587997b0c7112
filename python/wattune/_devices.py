"""Which GPUs are meant, and how to wait for them. It imports no framework that the user has not."""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Protocol


class TorchDevice(Protocol):
    @property
    def type(self) -> str: ...


class CupyDevice(Protocol):
    id: int


OneGpu = int | str | TorchDevice | CupyDevice
Gpu = OneGpu | Sequence[OneGpu] | None
Callback = Callable[[], object]


def _runtime() -> str:
    """PyTorch and CuPy for ROCm call their devices CUDA's, but number them as HIP does."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch:
        return "hip" if getattr(getattr(torch, "version", None), "hip", None) else "cuda"
    return "hip" if cupy and getattr(getattr(cupy.cuda, "runtime", None), "is_hip", False) else "cuda"


def _name(gpu: OneGpu) -> str:
    name = gpu if isinstance(gpu, str) else str(getattr(gpu, "id", gpu))
    if name == "cuda":
        torch = sys.modules.get("torch")
        return f"{_runtime()}:{torch.cuda.current_device() if torch and torch.cuda.is_initialized() else 0}"
    if name.startswith("cuda:") or (name.isdigit() and not isinstance(gpu, str)):
        return f"{_runtime()}:{name.removeprefix('cuda:')}"
    return name


def gpu_names(gpu: Gpu) -> str:
    """A number is CUDA's, as in PyTorch and CuPy. A text is as for `wattune --gpu`."""
    if gpu is None:
        return ""
    return ",".join(map(_name, gpu)) if isinstance(gpu, Sequence) and not isinstance(gpu, str) else _name(gpu)


def synchroniser(names: str, sync: Callback | None) -> Callback:
    # Waiting on a device opens a context there, so without numbers it is only the current one.
    numbers: list[int | None] = [int(number) for number in re.findall(r"\b(?:cuda|hip):(\d+)", names)]

    def wait_for_frameworks() -> None:
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        for number in numbers or [None]:
            if torch and torch.cuda.is_initialized():
                torch.cuda.synchronize(number)
            if cupy and cupy.cuda.is_available():
                cupy.cuda.Device(number).synchronize()

    return sync or wait_for_frameworks
