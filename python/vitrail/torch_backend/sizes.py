"""Turns PyTorch's symbolic integers into a graph's index expressions."""

import functools
import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import sympy
import torch
from torch.utils._sympy import functions

from vitrail._native import graph as vt

Size: TypeAlias = int | vt.Index
Shape: TypeAlias = list[Size]

_TYPICAL_WITHOUT_HINT = 256


class Sizes:
    """A part of an expression that an index cannot express becomes a symbol, which Python evaluates."""

    def __init__(self, graph: vt.Graph) -> None:
        self.expressions: list[sympy.Expr] = []
        """What each of the graph's symbols stands for."""
        self.symbols: Shape = []
        self._graph = graph
        self._known: dict[sympy.Expr, Size] = {}
        self._environment: Any = None

    def of(self, number: int | torch.SymInt) -> Size:
        if isinstance(number, int):
            return number
        self._environment = number.node.shape_env
        return self._convert(number.node.expr)

    def each(self, numbers: Iterable[int | torch.SymInt]) -> Shape:
        return [self.of(number) for number in numbers]

    def _convert(self, expression: sympy.Expr) -> Size:
        if expression.is_Integer:
            return int(expression)
        if expression not in self._known:
            self._known[expression] = self._build(expression)
        return self._known[expression]

    def _build(self, expression: sympy.Expr) -> Size:
        parts = expression.args
        if parts and all(part.is_integer for part in parts):
            indices = map(self._convert, parts)
            if expression.is_Add:
                return sum(indices)
            if expression.is_Mul:
                return math.prod(indices)
            if isinstance(expression, sympy.Max | functions.Max):
                return functools.reduce(vt.larger, indices)
            if isinstance(expression, sympy.Min | functions.Min):
                return functools.reduce(vt.smaller, indices)
            if isinstance(expression, sympy.Pow | functions.PowByNatural) and parts[1].is_Integer:
                return math.prod([next(indices)] * int(parts[1]))
            is_division = isinstance(expression, functions.FloorDiv | functions.Mod | functions.PythonMod)
            if is_division and self._least(parts[1]) > 0:
                dividend, divisor = indices
                quotient = dividend // divisor
                return (
                    quotient if isinstance(expression, functions.FloorDiv) else dividend - quotient * divisor
                )
        if self._least(expression) >= 0:
            return self._add_symbol(expression)
        # Symbols are never negative.
        return self._add_symbol(functions.Max(expression, 0)) - self._add_symbol(
            functions.Max(-expression, 0)
        )

    def _least(self, expression: sympy.Expr) -> Any:
        return self._environment.bound_sympy(expression).lower

    def _add_symbol(self, expression: sympy.Expr) -> Size:
        hint = expression.xreplace(self._environment.backed_var_to_val)
        typical = _TYPICAL_WITHOUT_HINT if hint.free_symbols else int(hint)
        self.symbols.append(self._graph.add_symbol(str(expression), typical))
        self.expressions.append(expression)
        return self.symbols[-1]
