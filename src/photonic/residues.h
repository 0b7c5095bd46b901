#pragma once

#include "photonic/hardware.h"

namespace vitrail::photonic {

/// The product of the moduli: how many integers their residues tell apart.
int64_t residue_range(const std::vector<int64_t>& moduli);

/// The integer below the range whose residue is 1 for `modulus`, and 0 for the other moduli.
int64_t residue_basis(const std::vector<int64_t>& moduli, int64_t modulus);

/// The integer sum that stands for an input of 1 times a weight of 1.
int64_t integer_unit(const Core& core);

/// The standard deviation of one read of a residue, in steps of the residue.
double residue_noise(const Hardware& hardware, int64_t modulus);

/// The share of readings in which noise alone makes a residue wrong.
double residue_error_rate(const Hardware& hardware);

}  // namespace vitrail::photonic
