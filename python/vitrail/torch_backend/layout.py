"""Programs read and write dense row-major arrays. This relates them to tensors of any strides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch

from vitrail._native import graph as vt
from vitrail.torch_backend.nodes import ELEMENT_TYPES
from vitrail.torch_backend.sizes import Shape, Size, Sizes


@dataclass(frozen=True)
class Layout:
    dtype: torch.dtype
    shape: Shape
    strides: Shape
    order: list[int] | None
    """The dimensions from outermost to innermost in memory. None if there are gaps or overlaps, other than
    dimensions of stride 0."""

    @classmethod
    def of(cls, tensor: torch.Tensor, sizes: Sizes) -> Self:
        shape, strides = sizes.each(tensor.shape), sizes.each(tensor.stride())
        return cls(tensor.dtype, shape, strides, _memory_order(shape, strides))

    def contiguous(self) -> Self:
        return type(self)(self.dtype, self.shape, dense_strides(self.shape), list(range(len(self.shape))))

    @property
    def element(self) -> vt.DType:
        return ELEMENT_TYPES[self.dtype]

    @property
    def is_dense(self) -> bool:
        """Whether each element has a place of its own, and there are no gaps."""
        return self.order is not None and self.stored_shape == [self.shape[dim] for dim in self.order]

    @property
    def extent(self) -> Size:
        """The distance from the first element to just past the last."""
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return 0 if 0 in self.shape else vt.larger(last + 1, 0)

    @property
    def stored_shape(self) -> Shape:
        """That of the array which holds the tensor."""
        if self.order is None:
            return [self.extent]
        if 0 in self.shape:
            return self.shape
        return [1 if self.strides[dim] == 0 else self.shape[dim] for dim in self.order]

    def read(self, stored: vt.Tensor) -> vt.Tensor:
        if self.order is None:
            return vt.as_strided(stored, self.shape, self.strides, 0)
        tensor = _permuted(stored, [self.order.index(dim) for dim in range(len(self.order))])
        return tensor if tensor.shape == self.shape else vt.broadcast_to(tensor, self.shape)

    def stored(self, tensor: vt.Tensor) -> vt.Tensor:
        """The inverse of `read`, for a dense layout."""
        assert self.order is not None
        return _permuted(tensor, self.order)


def dense_strides(shape: Shape) -> Shape:
    strides: Shape = [1] * len(shape)
    for dim in reversed(range(len(shape) - 1)):
        strides[dim] = strides[dim + 1] * shape[dim + 1]
    return strides


def restride(tensor: torch.Tensor, strides: Sequence[int]) -> torch.Tensor:
    """A copy with these strides."""
    copy = torch.empty_strided(tensor.shape, strides, dtype=tensor.dtype, device=tensor.device)
    distinct = tuple(slice(1) if stride == 0 else slice(None) for stride in strides)
    copy[distinct] = tensor.detach()[distinct]
    return copy


def _permuted(tensor: vt.Tensor, order: list[int]) -> vt.Tensor:
    return tensor if order == sorted(order) else vt.transpose(tensor, order)


def _memory_order(shape: Shape, strides: Shape) -> list[int] | None:
    order = list(range(len(shape)))
    if 0 in shape:
        return order
    # A dimension that takes no memory keeps its place.
    places = [dim for dim in order if shape[dim] != 1 and strides[dim] != 0]
    remaining = set(places)
    # PyTorch's strides treat a size that may be 0 as at least 1.
    exact: Size = 1
    padded: Size = 1
    for place in reversed(places):
        dim = next((dim for dim in remaining if strides[dim] in (exact, padded)), None)
        if dim is None:
            return None
        remaining.remove(dim)
        order[place] = dim
        exact, padded = exact * shape[dim], padded * vt.larger(shape[dim], 1)
    return order
