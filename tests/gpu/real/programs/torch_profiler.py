"""Print the seconds of each kernel that torch.profiler saw, in each of two sessions."""

import json

import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

vector = torch.ones(1 << 28, device="cuda").neg_()  # @before
graph, sessions = torch.cuda.CUDAGraph(), []
with torch.cuda.graph(graph):
    vector.neg_().neg_()
graph.replay()
torch.cuda.synchronize()
for _ in range(2):
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        for _ in range(25):
            vector.neg_()
        graph.replay()
        torch.cuda.synchronize()
    kernels = [event for event in profiler.events() if event.device_type == DeviceType.CUDA]
    sessions.append([kernel.time_range.elapsed_us() / 1e6 for kernel in kernels])
print(json.dumps(sessions))
