#pragma once

#include "graph/scalar.h"

namespace vitrail {

/// Each distinct subexpression once, operands before their users.
std::vector<Scalar> subexpressions(std::span<const Scalar> roots);
inline std::vector<Scalar> subexpressions(const Scalar& root) { return subexpressions({&root, 1}); }

/// Each distinct load once.
std::vector<Scalar> loads_in(std::span<const Scalar> roots);

/// Rebuilds from the leaves up. `rule` sees each subexpression once, with its operands already rewritten.
Scalar rewrite(const Scalar& root, const std::function<Scalar(const Scalar&)>& rule);

/// Changes every index expression: in loads, in validity conditions and in the leaves.
Scalar rewrite_indices(const Scalar& root, const std::function<Index(const Index&)>& rule);

/// Changes the validity conditions and masks. One that becomes a constant is dropped, or makes its load zero.
Scalar rewrite_conditions(const Scalar& root, const std::function<Index(const Index&)>& rule);

/// Drops the validity conditions and masks for which `holds` is true.
Scalar assume(const Scalar& root, const std::function<bool(const Index&)>& holds);

/// Every index expression that is no part of a load's position: conditions, and the leaves.
std::vector<Index> loose_indices(std::span<const Scalar> roots);

/// Puts `indices[i]` in the place of axis i.
Scalar compose(const Scalar& root, std::span<const Index> indices);

/// Puts `arguments[i]` in the place of argument i.
Scalar call(const Scalar& function, std::span<const Scalar> arguments);

/// Makes each load read `renamed(value)`.
Scalar rename_values(const Scalar& root, const std::function<ValueId(ValueId)>& renamed);

/// What `access` reads from a tensor whose elements are given by `definition`. It has no lookups.
Scalar read_through(const Access& access, const Scalar& definition);

/// Drops the conditions, quotients and axes that the extents of the axes decide.
Scalar simplify(const Scalar& root, std::span<const Index> extents);

/// Strips the casts that change no value.
Scalar without_widening(const Scalar& x);

}  // namespace vitrail
