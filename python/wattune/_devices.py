"""Which GPUs are meant, and how to wait for them. It imports no framework that the user has not."""

import ctypes
import os
import re
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol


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


def _used_by_torch(torch: Any) -> list[int]:
    has_context = getattr(torch._C, "_cuda_hasPrimaryContext", None) or torch.cuda.memory_reserved
    return [number for number in range(torch.cuda.device_count()) if has_context(number)]


def _used_by_cupy(cupy: Any) -> list[int]:
    """CuPy cannot be asked about a device without opening a context there, but the driver can."""
    if _runtime() == "hip":
        return [cupy.cuda.Device().id]
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return []

    def has_context(number: int) -> bool:
        device, flags, is_active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
        if driver.cuDeviceGet(ctypes.byref(device), number) == 0:
            driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(is_active))
        return bool(is_active.value)

    return [number for number in range(cupy.cuda.runtime.getDeviceCount()) if has_context(number)]


def _synchronise_cupy(cupy: Any, number: int) -> None:
    """`Device.synchronize` ends by selecting the current device again, which since CUDA 12 opens a context there."""
    if _runtime() == "hip" or cupy.cuda.Device().id in _used_by_cupy(cupy):
        cupy.cuda.Device(number).synchronize()
        return

    def wait() -> None:
        cupy.cuda.Device(number).use()
        cupy.cuda.runtime.deviceSynchronize()

    # Each thread has a current device of its own.
    with ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(wait).result()


def synchroniser(names: str, sync: Callback | None) -> Callback:
    # Waiting on a device opens a context there. So without numbers it is those that have one, and not the current
    # device, which is GPU 0 even in a process whose model is on another.
    numbers = [int(number) for number in re.findall(r"\b(?:cuda|hip):(\d+)", names)]

    def wait_for_frameworks() -> None:
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        if torch and torch.cuda.is_initialized():
            for number in numbers or _used_by_torch(torch):
                torch.cuda.synchronize(number)
        if cupy and cupy.cuda.is_available():
            for number in numbers or _used_by_cupy(cupy):
                _synchronise_cupy(cupy, number)

    return sync or wait_for_frameworks
