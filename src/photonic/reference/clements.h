#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "photonic/reference/optics.h"

namespace vitrail::photonic::reference {

struct Interferometer {
  std::int64_t mode = 0;  ///< It joins this mode and the next.
  double outer = 0;
  double inner = 0;
  double amplitude = 1;  ///< What it passes of both fields.
};

/// A rectangle of n (n - 1) / 2 interferometers, n deep, and a phase shifter on each output.
struct ClementsMesh {
  std::vector<Interferometer> interferometers;  ///< In an order in which light meets them.
  std::vector<double> output_phases;

  void propagate(std::span<Field> fields) const;
};

/// The settings that give a row-major unitary matrix, by the method of Clements and others.
ClementsMesh decompose_unitary(std::vector<Field> unitary, std::int64_t size);

}  // namespace vitrail::photonic::reference
