#pragma once

#include "photonic/rewrite/block.h"

namespace vitrail::photonic {

/// What the core reports for the block's sum, by the physics of its kind.
Scalar read_core(Block& block);

Scalar read_crossbar(Block& block);
Scalar read_weight_bank(Block& block);
Scalar read_microring(Block& block);
Scalar read_mesh(Block& block);
Scalar read_rns(Block& block);
Scalar read_custom(Block& block);

}  // namespace vitrail::photonic
