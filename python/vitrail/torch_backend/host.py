"""The FX graph that calls the programs, and runs in PyTorch what lies between them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils._sympy.printers import PythonPrinter

from vitrail.torch_backend.nodes import NUMBERS, traced
from vitrail.torch_backend.options import Options


class Host:
    def __init__(self, options: Options) -> None:
        self.graph = fx.Graph()
        self.options = options
        self._values: dict[fx.Node, Any] = {}
        # Where each symbol can be read: the function, and its arguments.
        self._sources: dict[sympy.Symbol, tuple[Callable[..., Any], tuple[Any, ...]]] = {}
        self._symbols: dict[sympy.Symbol, fx.Node] = {}

    def call(self, function: Callable[..., Any], *arguments: Any) -> fx.Node:
        # FX can only write a call to a function that has a name and a module.
        def step(*values: Any) -> Any:
            return function(*values)

        return self.graph.call_function(function if function is operator.getitem else step, arguments)

    def define(self, node: fx.Node, value: fx.Node) -> None:
        """Records which of the host's nodes holds the value of a node of the traced graph."""
        self._values[node] = value
        example = traced(node)
        if isinstance(example, torch.Tensor) and example.layout == torch.strided:
            for dim, size in enumerate(example.shape):
                self._offer(size, torch.Tensor.size, value, dim)
            for dim, stride in enumerate(example.stride()):
                self._offer(stride, torch.Tensor.stride, value, dim)
            self._offer(example.storage_offset(), torch.Tensor.storage_offset, value)
        else:
            self._offer(example, operator.pos, value)

    def run(self, node: fx.Node) -> None:
        """Has PyTorch run a node."""
        self.define(node, self.graph.node_copy(node, self.value))

    def value(self, node: fx.Node) -> Any:
        """The value of a node that has been defined, of a view of one, or of arithmetic on sizes."""
        if node not in self._values:
            example = traced(node)
            if not isinstance(example, NUMBERS):
                self.run(node)
            elif isinstance(example, int | float):
                return example
            else:
                self._values[node] = self.call(operator.getitem, self.evaluate([example.node.expr]), 0)
        return self._values[node]

    def evaluate(self, expressions: Sequence[sympy.Expr]) -> Any:
        """A list of the values of symbolic expressions."""
        if not expressions:
            return ()
        symbols = sorted({symbol for each in expressions for symbol in each.free_symbols}, key=str)
        function = sympy.lambdify(symbols, list(expressions), [SYMPY_INTERP], printer=PythonPrinter())
        return self.call(function, *map(self._symbol, symbols))

    def draw_seed(self) -> fx.Node:
        """An integer from PyTorch's generator, so that `torch.manual_seed` repeats a run."""
        return self.call(_draw_seed, self.options.seed)

    def _offer(self, number: Any, function: Callable[..., Any], *arguments: Any) -> None:
        if isinstance(number, torch.SymInt | torch.SymFloat) and number.node.expr.is_Symbol:
            self._sources.setdefault(number.node.expr, (function, arguments))

    def _symbol(self, symbol: sympy.Symbol) -> fx.Node:
        if symbol not in self._symbols:
            function, arguments = self._sources[symbol]
            self._symbols[symbol] = self.call(function, *arguments)
        return self._symbols[symbol]


def _draw_seed(option: int) -> torch.Tensor:
    seed = torch.empty((), dtype=torch.int64, device="cpu").random_()
    return seed.bitwise_xor_(option) if option else seed
