#include "api/target.h"

#include "support/error.h"
#include "support/fork.h"
#include "train/resolve.h"

namespace vitrail {

Target resolve_target(const Options& options) {
  const ComputeOptions compute{options.precision, options.device, options.threads};
  check_options(compute);
  if (options.hardware && *options.hardware != "none")
    reject("cannot simulate the hardware \"{}\": this version runs models on the host only",
           *options.hardware);
  if (options.seed < 0) reject("the seed must not be negative, and is {}", options.seed);
  const ForkDelay delay;  // hwloc has locks of its own.
  return {resolve_precision(compute), resolve_compilation(compute)};
}

}  // namespace vitrail
