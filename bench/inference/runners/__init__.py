"""Each contestant's own process, set up for its best speed. Only `torch_runner` imports PyTorch."""
