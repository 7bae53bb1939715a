"""Calls that wait for the device only if it is busy, and are slow in any case."""

import json
import time

import torch

CYCLES = 400_000_000
pageable, on_device = torch.ones(1 << 26), torch.empty(1 << 26, device="cuda")


def keep_busy():
    torch.cuda.synchronize()
    torch.cuda._sleep(CYCLES)


def fill_cache():
    blocks = [torch.empty(64 << 20, dtype=torch.uint8, device="cuda") for _ in range(64)]
    del blocks
    torch.cuda.synchronize()


for _ in range(2):  # the first loads the kernel, and brings the device's clock up
    keep_busy()
    start = time.perf_counter()
    torch.cuda.synchronize()
    busy_s = time.perf_counter() - start

on_device[0].item()  # the first makes a pinned buffer
fill_cache()
torch.cuda.empty_cache()  # @idle_free
fill_cache()
keep_busy()
torch.cuda.empty_cache()  # @busy_free
on_device.copy_(pageable, non_blocking=True)  # @idle_upload
keep_busy()
on_device.copy_(pageable, non_blocking=True)  # @busy_upload
keep_busy()
on_device[:100].cpu()  # @download
keep_busy()
on_device[0].item()  # @item
truth = dict.fromkeys(("busy_free", "busy_upload", "download", "item"), busy_s)
print(json.dumps({"idle_free": 0, "idle_upload": 0, **truth}))
