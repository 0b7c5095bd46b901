#include "api/target.h"

#include "support/error.h"
#include "support/fork.h"
#include "train/resolve.h"

namespace vitrail {

Target resolve_target(const Options& options) {
  const ComputeOptions compute{options.precision, options.device, options.threads,
                               options.hardware.value_or(""), options.set};
  check_options(compute);
  if (options.hardware == "") reject("the hardware must be a name or a path, and is empty");
  if (options.seed < 0) reject("the seed must not be negative, and is {}", options.seed);
  const ForkDelay delay;  // hwloc has locks of its own.
  return resolve_target(compute, options.seed);
}

}  // namespace vitrail
