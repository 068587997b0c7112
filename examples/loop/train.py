"""A PyTorch loop that tunes its GPU while it trains. Without a GPU or permission it just trains."""

import sys

import torch

import wattune

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 5000
device = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
width, batch = (4096, 4096) if device.type == "cuda" else (64, 64)
model = torch.nn.Sequential(torch.nn.Linear(width, width), torch.nn.GELU(), torch.nn.Linear(width, 1)).to(device)
optimiser = torch.optim.AdamW(model.parameters())

with wattune.measure() as training, wattune.Tuner(gpu=0, max_slowdown=0.05, name="train example") as tuner:
    for _ in range(steps):
        inputs = torch.randn(batch, width, device=device)
        loss = torch.nn.functional.mse_loss(model(inputs), inputs.mean(dim=1, keepdim=True))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        tuner.step()

print(f"{training.time_s:.1f} s, {training.gpu_energy_j} J, best setting: {tuner.best}")
