"""Races Vitrail's training step against PyTorch's and JAX's. Run it with `make bench`."""
