#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "graph/tensor.h"

namespace vitrail {

/// Adds the submodule `graph`, with which the PyTorch back end builds and runs programs. It is private to the
/// package, and trusts its caller to keep a graph alive while its tensors are in use.
void bind_graph(nanobind::module_& parent);

void bind_scalars(nanobind::module_& module);
void bind_array_operators(nanobind::module_& module);
void bind_network_operators(nanobind::module_& module);
void bind_launcher(nanobind::module_& module);

/// An index that is not a constant. Python sees a constant one as an `int`.
struct SymbolicIndex {
  Index index;
};

}  // namespace vitrail

template <>
struct nanobind::detail::type_caster<vitrail::Index> {
  NB_TYPE_CASTER(vitrail::Index, const_name("Size"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (int64_t constant = 0; try_cast(source, constant, false)) {
      value = constant;
      return true;
    }
    if (!isinstance<vitrail::SymbolicIndex>(source)) return false;
    value = inst_ptr<vitrail::SymbolicIndex>(source)->index;
    return true;
  }

  static handle from_cpp(const vitrail::Index& index, rv_policy /*policy*/, cleanup_list* cleanup) noexcept {
    if (index.is_constant()) return PyLong_FromLongLong(index.constant_part());
    return make_caster<vitrail::SymbolicIndex>::from_cpp(vitrail::SymbolicIndex{index}, rv_policy::move,
                                                         cleanup);
  }
};
