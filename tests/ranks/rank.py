"""One rank of a synchronous job under torchrun, on the stand-in GPUs. The first argument says what goes wrong.

It goes on until the test makes the file `stop`, or its Tuner has stopped. Then it writes what it saw to RANK.json.
"""

import ctypes
import json
import logging
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist

import wattune

logging.basicConfig(level=logging.INFO)
fault, folder = sys.argv[1], Path(sys.argv[2])
rank, gpu = int(os.environ["RANK"]), int(os.environ["LOCAL_RANK"])
stand_in = ctypes.CDLL("libnvidia-ml.so.1")
stand_in.stand_in_work.argtypes = [ctypes.c_uint, ctypes.c_double, ctypes.c_double]
attempt = int(os.environ["TORCHELASTIC_RESTART_COUNT"])

early = wattune.Tuner() if fault == "made early" else None
# PyTorch's own keys of the attempt before are still in the launcher's store, and Wattune's are to be too.
store = dist.TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
dist.init_process_group(
    "gloo", store=dist.PrefixStore(str(attempt), store), rank=rank, world_size=int(os.environ["WORLD_SIZE"])
)
dist.distributed_c10d._get_default_store = lambda: store
wattune._team.JOIN_S = 2 if fault == "only one" else 60
tuner = None if fault == "only one" and rank > 0 else early or wattune.Tuner(gpu=0, name="job")
phases = []
while True:
    stand_in.stand_in_work(gpu, 0.05, 0.6)
    status = tuner and tuner.status
    votes = torch.tensor([1, (folder / "stop").exists(), not tuner or status.phase == "off"], dtype=torch.int64)
    dist.all_reduce(votes)
    assert votes[0] == dist.get_world_size(), "a collective of the job was disturbed"
    if votes[1] or votes[2] == votes[0]:
        break
    if tuner:
        phases += [status.phase] * (status.phase not in phases)
        tuner.step()
        if rank == 1 and (folder / "fail").exists():
            if fault == "leaves":
                tuner.close()
            if fault == "dies" and attempt == 0:
                os._exit(9)
        if status.setting:
            (folder / f"tuning-{attempt}").touch()
seen = {"phases": phases, "energy_j": status and status.gpu_energy_j}
(folder / f"{rank}.json").write_text(json.dumps(seen))
dist.destroy_process_group()
