import json
import time
from concurrent.futures import ThreadPoolExecutor

import torch

import heatline

vector, blocks = torch.ones(1 << 28, device="cuda").neg_(), []


def work(_):
    for _ in range(10):
        vector.neg_()


with ThreadPoolExecutor(5) as pool:
    for _ in range(2):
        with heatline.profile(quiet=True) as result:
            list(pool.map(work, range(5)))
            torch.cuda.synchronize()
            ended = time.monotonic()
        ending_s, totals = time.monotonic() - ended, result.as_dict()["totals"]
        blocks.append({"launches": totals["gpu_launches"], "gpu_s": totals["gpu_s"], "ending_s": ending_s})
print(json.dumps(blocks))
