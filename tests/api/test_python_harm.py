"""The Python package leaves the job's model, its contexts and its GPUs as they would be without it."""

import json
import sys

import pytest
from sandbox import BUILD
from sanitizers import skip_if_sanitized

pytestmark = skip_if_sanitized("Python cannot load the module")


def answer_of(box, script, python=sys.executable):
    done = box.call(python, "-B", box.file("job.py", script), env=box.env | {"PYTHONPATH": str(BUILD / "python")})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1]), done.stderr


HUGGING_FACE = """
import copy, io, json, pickle, torch, transformers
from wattune.huggingface import WattuneCallback

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(10, 1)

    def forward(self, input_ids, labels):
        return {"loss": self.table(input_ids).mean()}

class Meddler(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, model=None, **_):
        saved = io.BytesIO()
        torch.save(copy.deepcopy(model), saved)
        assert b"wattune" not in saved.getvalue() and pickle.loads(pickle.dumps(callback)).tuner is None
        phases.append(callback.tuner.status.phase)
        if failure:
            raise failure

phases, ends = [], []
rows = [{"input_ids": torch.arange(7), "labels": torch.tensor(1.0)}] * 4
arguments = transformers.TrainingArguments("out", use_cpu=True, report_to=[], max_steps=1, save_strategy="no")
for failure in (ValueError(), KeyboardInterrupt(), None):
    trainer = transformers.Trainer(Model(), arguments, train_dataset=rows, callbacks=[Meddler()])
    trainer.add_callback(callback := WattuneCallback(gpu="0"))
    try:
        trainer.train()
    except (ValueError, KeyboardInterrupt) as error:
        assert error is failure
    # The callback is kept, as a notebook keeps the frames of its last exception.
    ends.append((callback, callback.tuner.status.phase, "training_step" in vars(trainer)))
print(json.dumps([phases, [end[1:] for end in ends]]))
"""


def test_a_model_can_be_copied_in_training_and_an_exception_frees_the_gpu_for_the_next_trainer(box, frameworks):
    (phases, ends), messages = answer_of(box, HUGGING_FACE, frameworks / "python")
    assert len(phases) == 3 and "off" not in phases and ends == [["off", False]] * 3
    assert "not tuning" not in messages and box.untouched()


# The current device is 0, and the work is on device 1 alone.
TORCH = """
cuda = Stub(is_initialized=lambda: True, device_count=lambda: 2, synchronize=touched.append, memory_reserved=int)
sys.modules["torch"] = Stub(cuda=cuda, _C=Stub({}))
"""
CUPY = """
import ctypes, threading
here = threading.local()
class Device:
    def __init__(self, number=None): self.id = getattr(here, "device", 0) if number is None else number
    def use(self): here.device = self.id
    def synchronize(self): touched.extend([self.id, Device().id])
def state(device, flags, is_active): is_active._obj.value = device.value
driver = Stub(cuDeviceGet=lambda device, number: setattr(device._obj, "value", number) or 0)
driver.cuDevicePrimaryCtxGetState, ctypes.CDLL = state, lambda *_: driver
runtime = Stub(getDeviceCount=lambda: 2, deviceSynchronize=lambda: touched.append(Device().id))
sys.modules["cupy"] = Stub(cuda=Stub(is_available=lambda: True, Device=Device, runtime=runtime))
"""


@pytest.mark.parametrize(
    "framework",
    [TORCH.format("_cuda_hasPrimaryContext=bool"), TORCH.format(""), CUPY],
    ids=["PyTorch", "PyTorch that does not show its contexts", "CuPy"],
)
def test_only_the_devices_in_use_are_synchronised(box, framework):
    script = f"""
import json, sys, wattune
from types import SimpleNamespace as Stub
touched = []
{framework}
with wattune.measure(): pass
print(json.dumps(touched))
"""
    assert answer_of(box, script)[0] == [1, 1]


OLD_STORE = """
import json, sys, time, wattune
from types import SimpleNamespace as Stub
store = Stub(set=print, get=print, add=lambda *_: 0)
sys.modules["torch.distributed"] = Stub(
    is_available=lambda: True, is_initialized=lambda: True, get_world_size=lambda: 2, get_rank=lambda: {},
    distributed_c10d=Stub(_get_default_store=lambda: store))
with wattune.Tuner() as tuner:
    while tuner.status.phase != "off":
        tuner.step()
        time.sleep(0.01)
    tuner.step()
print(json.dumps(tuner.best))
"""


@pytest.mark.parametrize("rank", [0, 1])
def test_a_pytorch_whose_store_cannot_be_asked_costs_one_warning(box, rank):
    best, messages = answer_of(box, OLD_STORE.format(rank))
    assert best is None and messages.count("Store has no `check`") == 1 and "Traceback" not in messages
    assert box.untouched()
