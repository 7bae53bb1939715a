import torch

small = torch.ones(8, device="cuda")
for _ in range(200_000):
    small.neg_()
torch.cuda.synchronize()
