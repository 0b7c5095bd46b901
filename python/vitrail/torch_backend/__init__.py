"""The back end of `torch.compile(model, backend="vitrail")`."""

from vitrail.torch_backend.backend import backend

__all__ = ["backend"]
