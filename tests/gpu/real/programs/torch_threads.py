import json
import threading

import torch

MANY = 450_000
has_ended, counts = threading.Event(), {"many": MANY, "rare": 0}


def stay_pending():
    """It always has a kernel queued behind the one that is running."""
    with torch.cuda.stream(torch.cuda.Stream()):
        earlier = torch.cuda.Event()
        while not has_ended.is_set():
            torch.cuda._sleep(200_000_000)  # @rare
            counts["rare"] += 1
            later = torch.cuda.Event(blocking=True)
            later.record()
            earlier.synchronize()
            earlier = later


small = torch.ones(8, device="cuda").neg_()
thread = threading.Thread(target=stay_pending)
thread.start()
with torch.cuda.stream(torch.cuda.Stream()):
    for _ in range(MANY):
        small.neg_()  # @many
has_ended.set()
thread.join()
print(json.dumps(counts))
