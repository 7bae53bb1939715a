import json
import os
import sys

os.environ["PYTORCH_CUDA_ALLOC_CONF"] = sys.argv[1]

import torch

tensor = torch.empty(4096 << 20, dtype=torch.uint8, device="cuda")  # @first
del tensor
tensor = torch.ones(256 << 20, dtype=torch.uint8, device="cuda")  # @cached
print(json.dumps({"allocated": torch.cuda.max_memory_allocated(), "reserved": torch.cuda.max_memory_reserved()}))
