"""Print the seconds of a training step: of a transformer of 76 million parameters, which keeps the device busy, and of
a network so small that launching its kernels is all the work."""

import json
import time

import torch
from torch import nn


def time_step(model, batch, steps):
    optimizer = torch.optim.AdamW(model.to("cuda").parameters())
    for count in (steps // 8, steps):
        start = time.perf_counter()
        for _ in range(count):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / steps


transformer = nn.TransformerEncoder(nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True), 6)
tiny = nn.Sequential(*(layer for _ in range(8) for layer in (nn.Linear(64, 64), nn.ReLU())))
seconds = {
    "transformer": time_step(transformer, torch.randn(16, 256, 1024, device="cuda"), 40),
    "tiny network": time_step(tiny, torch.randn(32, 64, device="cuda"), 800),
}
print(json.dumps(seconds))
