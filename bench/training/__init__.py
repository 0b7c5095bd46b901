"""Races Vitrail's training step against PyTorch's and JAX's, and with each compiler pass switched off."""
