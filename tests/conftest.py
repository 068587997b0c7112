import signal

import pytest
from sandbox import DATA, FRAMEWORKS, Sandbox
from sanitizers import no_sanitizer_report, sanitizer_reports  # noqa: F401


@pytest.fixture
def box(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.signal_all(signal.SIGKILL)


@pytest.fixture
def data():
    if not DATA.is_dir():
        pytest.skip("the recordings in ../shared/data are absent")
    return DATA


@pytest.fixture
def frameworks():
    """The folder of programs that has PyTorch's Python, torchrun and llama-server."""
    if not (FRAMEWORKS / "installed").exists():
        pytest.skip("PyTorch, its frameworks and llama.cpp are absent; ./dev frameworks installs them")
    return FRAMEWORKS / "bin"
