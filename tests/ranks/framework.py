"""Trains a tiny model with the framework that the first argument names, until the stand-in GPU has been tuned."""

import ctypes
import json
import os
import sys
from pathlib import Path

import torch

import wattune

stand_in = ctypes.CDLL("libnvidia-ml.so.1")
stand_in.stand_in_work.argtypes = [ctypes.c_uint, ctypes.c_double, ctypes.c_double]
rank = int(os.environ.get("RANK", 0))
seen = {"work": set(), "paused_while": set(), "logged": []}
is_paused = False


def spy_on(name, look):
    original = getattr(wattune.Tuner, name)
    setattr(wattune.Tuner, name, lambda self, *args: (look(*args), original(self, *args)))


spy_on("step", lambda work: seen["work"].add(work))
spy_on("pause", lambda: globals().update(is_paused=True))
spy_on("resume", lambda: globals().update(is_paused=False))


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(10, 1)

    def forward(self, input_ids, labels):
        stand_in.stand_in_work(rank, 0.05, 0.6)
        if seen["work"]:
            seen["paused_while"].add(("training" if self.training else "evaluating", is_paused))
        return {"loss": (self.table(input_ids).mean((1, 2)) - labels).pow(2).mean()}


def should_stop():
    is_done = torch.tensor(
        [any(row.get("wattune/energy_saving", 0) > 0 for row in seen["logged"]) and len(seen["paused_while"]) > 1]
    ).int()
    if torch.distributed.is_initialized():
        torch.distributed.broadcast(is_done, 0)
    return bool(is_done)


rows = [{"input_ids": torch.arange(7), "labels": torch.tensor(1.0)}] * 20_000


def hugging_face():
    import transformers
    from transformers.integrations import integration_utils

    from wattune.huggingface import WattuneCallback

    class Logger(transformers.TrainerCallback):
        def on_log(self, args, state, control, logs=None, **_):
            seen["logged"].append(dict(logs))
            control.should_training_stop = should_stop()

    # As TensorBoard's and the others do, it comes before the user's callbacks.
    integration_utils.INTEGRATION_TO_CALLBACK["logger"] = Logger
    often = {"eval_strategy": "steps", "eval_steps": 100, "save_steps": 150, "logging_steps": 10}
    plain = {"report_to": ["logger"], "use_cpu": True, "disable_tqdm": True, "per_device_train_batch_size": 4}
    arguments = transformers.TrainingArguments("out", **often, **plain)
    transformers.Trainer(
        Model(), arguments, train_dataset=rows, eval_dataset=rows[:32], callbacks=[WattuneCallback()]
    ).train()


def lightning():
    import lightning.pytorch as pl

    from wattune.lightning import WattuneCallback

    class Logger(pl.loggers.CSVLogger):
        def log_metrics(self, metrics, step=None):
            seen["logged"].append(dict(metrics))

    class Module(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Model()

        def training_step(self, batch):
            self.trainer.should_stop = should_stop()
            return self.model(**batch)["loss"]

        def validation_step(self, batch):
            self.model(**batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    devices = int(os.environ.get("WORLD_SIZE", 1))
    plain = {"accelerator": "cpu", "devices": devices, "enable_progress_bar": False, "max_epochs": 1}
    trainer = pl.Trainer(
        callbacks=[WattuneCallback()], logger=Logger("out"), val_check_interval=100, log_every_n_steps=10, **plain
    )
    trainer.fit(Module(), *(torch.utils.data.DataLoader(part, batch_size=4) for part in (rows, rows[:32])))


globals()[sys.argv[1]]()
Path(f"{rank}.json").write_text(json.dumps(seen, default=sorted))
