#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace vitrail::photonic::reference {

/// A square matrix as `left * diag(values) * right`. Matrices are row-major, and the values descend.
struct Svd {
  std::vector<double> left;
  std::vector<double> values;
  std::vector<double> right;
};

Svd singular_value_decomposition(std::span<const double> matrix, std::int64_t size);

}  // namespace vitrail::photonic::reference
