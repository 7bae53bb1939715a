import json

import torch
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
rows = torch.randn(1 << 14, 4096)
model = torch.nn.Linear(4096, 1 << 16).to("cuda")
loader = DataLoader(TensorDataset(rows), 256, num_workers=2, pin_memory=True, multiprocessing_context="fork")
loss = uploaded = 0
for _ in range(6):
    for (batch,) in loader:
        on_device = batch.to("cuda", non_blocking=True)  # @upload
        error = model(on_device).square().mean()
        error.backward()  # @backward
        loss += error.item()
        uploaded += batch.nbytes
print(json.dumps({"loss": loss, "uploaded": uploaded}))
