#include "photonic/reference/clements.h"

#include <ranges>

namespace vitrail::photonic::reference {
namespace {

using std::int64_t;

/// A unitary matrix on its way to a diagonal one. Up to a common phase, an interferometer's matrix is
/// [[e^(i outer) s, c], [e^(i outer) c, -s]], where s and c are the sine and cosine of inner / 2.
struct Elimination {
  std::vector<Field> elements;
  int64_t size = 0;

  Field& at(int64_t row, int64_t column) { return elements[(row * size) + column]; }

  /// Multiplies on the right by the inverse of the interferometer that makes this element 0.
  Interferometer clear_by_columns(int64_t row, int64_t column) {
    const Field a = at(row, column);
    const Field b = at(row, column + 1);
    const Interferometer found{column, std::arg(a) - std::arg(-b), 2 * std::atan2(std::abs(b), std::abs(a))};
    for (int64_t r = 0; r < size; ++r) {
      Field left = std::conj(at(r, column));
      Field right = std::conj(at(r, column + 1));
      interfere(left, right, found.outer, found.inner);
      at(r, column) = std::conj(left);
      at(r, column + 1) = std::conj(right);
    }
    return found;
  }

  /// Multiplies on the left by the interferometer that makes this element 0.
  Interferometer clear_by_rows(int64_t row, int64_t column) {
    const Field a = at(row - 1, column);
    const Field b = at(row, column);
    const Interferometer found{row - 1, std::arg(b) - std::arg(a), 2 * std::atan2(std::abs(a), std::abs(b))};
    for (int64_t c = 0; c < size; ++c) interfere(at(row - 1, c), at(row, c), found.outer, found.inner);
    return found;
  }
};

/// Rewrites "these phases, then the inverse of an interferometer" as "an interferometer, then phases".
Interferometer move_ahead_of(std::vector<double>& phases, const Interferometer& inverted) {
  double& upper = phases[inverted.mode];
  double& lower = phases[inverted.mode + 1];
  const Interferometer moved{inverted.mode, upper - lower, inverted.inner};
  lower = std::remainder(lower + pi - inverted.inner, 2 * pi);
  upper = lower - inverted.outer;
  return moved;
}

}  // namespace

void ClementsMesh::propagate(std::span<Field> fields) const {
  for (const auto& [mode, outer, inner, amplitude] : interferometers) {
    interfere(fields[mode], fields[mode + 1], outer, inner);
    fields[mode] *= amplitude;
    fields[mode + 1] *= amplitude;
  }
  for (std::size_t mode = 0; mode < fields.size(); ++mode)
    fields[mode] = shifted(fields[mode], output_phases[mode]);
}

ClementsMesh decompose_unitary(std::vector<Field> unitary, int64_t size) {
  Elimination matrix{std::move(unitary), size};
  ClementsMesh mesh;
  std::vector<Interferometer> on_the_left;
  // The diagonals below the main one, from the corner inwards, and from either side in turn.
  for (int64_t diagonal = 0; diagonal + 1 < size; ++diagonal) {
    for (int64_t i = 0; i <= diagonal; ++i) {
      if (diagonal % 2 == 0) {
        mesh.interferometers.push_back(matrix.clear_by_columns(size - 1 - i, diagonal - i));
      } else {
        on_the_left.push_back(matrix.clear_by_rows(size - 1 - diagonal + i, i));
      }
    }
  }
  for (int64_t mode = 0; mode < size; ++mode) mesh.output_phases.push_back(std::arg(matrix.at(mode, mode)));
  for (const Interferometer& inverted : std::views::reverse(on_the_left)) {
    mesh.interferometers.push_back(move_ahead_of(mesh.output_phases, inverted));
  }
  return mesh;
}

}  // namespace vitrail::photonic::reference
