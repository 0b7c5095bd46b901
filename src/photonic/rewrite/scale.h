#pragma once

#include "photonic/hardware.h"
#include "photonic/rewrite/space.h"

namespace vitrail::photonic {

/// The largest magnitude of an f32 along these axes, rounded up to the format. It is not finite if any is
/// not.
Scalar scale_of(Space& space, const Scalar& value, Mask over, ScaleFormat format = ScaleFormat::fp32);

/// The value over its scale, from -1 to 1. Where the scale is 0, so is this.
Scalar level_of(const Scalar& value, const Scalar& scale);

}  // namespace vitrail::photonic
