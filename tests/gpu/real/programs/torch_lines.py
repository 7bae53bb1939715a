"""Events also count the gaps between kernels, so all work is large, and has been done once before it is timed."""

import torch
from stopwatch import print_seconds, timed

matrix = torch.randn(8192, 8192, device="cuda")
weight = torch.randn(8192, 8192, device="cuda", requires_grad=True)
vector = torch.ones(1 << 28, device="cuda")
pinned = torch.zeros(8192, 8192).pin_memory()


def forward():
    return (matrix @ weight @ weight @ weight).sum()


forward().backward()
vector.mul_(1.0001)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    for _ in range(100):
        vector.mul_(1.0001)  # @capture
graph.replay()
forward().backward()
loss = forward()

with timed("backward"):
    loss.backward()  # @backward
with timed("matmul"):
    for _ in range(5):
        matrix @ matrix  # @matmul
with timed("elementwise"):
    for _ in range(300):
        vector.mul_(1.0001)  # @elementwise
with timed("graph"):
    graph.replay()  # @graph
with timed("upload"):
    for _ in range(10):
        matrix.copy_(pinned, non_blocking=True)  # @upload
torch.cuda.synchronize()  # @wait
print_seconds()
