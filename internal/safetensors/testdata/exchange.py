"""Print the file named first; write every 16-bit float, and its float32, to the second."""

import sys

import torch
from safetensors import safe_open
from safetensors.torch import save_file

with safe_open(sys.argv[1], "pt") as stored:
    print(stored.metadata())
    for name in sorted(stored.keys()):
        tensor = stored.get_tensor(name)
        print(name, tensor.dtype, list(tensor.shape), tensor.tolist())

tensors = {"mask": torch.ones(3, dtype=torch.bool)}
for name in ("float16", "bfloat16"):
    tensors[name] = torch.arange(-(2**15), 2**15).to(torch.int16).view(getattr(torch, name))
    tensors[name + ".widened"] = tensors[name].float()
save_file(tensors, sys.argv[2])
