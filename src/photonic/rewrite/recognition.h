#pragma once

#include "compiler/simplify/constants.h"
#include "ops/contraction.h"

namespace vitrail::photonic {

/// The factor without the axes along which it reads a broadcast.
Scalar without_broadcasts(const Graph& graph, const Scalar& factor);

/// Imported models may write attention out as plain products. One that weighs computed values by a softmax is
/// its second product, and any other batched product of computed tensors is a part of it too.
ProductKind recognized_kind(const Graph& graph, Constants& constants, const Contraction& contraction,
                            const Factors& factors);

}  // namespace vitrail::photonic
