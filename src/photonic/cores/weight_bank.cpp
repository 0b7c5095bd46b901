#include "photonic/cores/cores.h"
#include "photonic/cores/effects.h"
#include "photonic/link_budget.h"

namespace vitrail::photonic {

Scalar read_weight_bank(Block& block) {
  const Variation cells = cell_variation(block.hardware().devices);
  const Scalar actual = block.weight() * (1 + deviation(block, cells, {Scalar::index(block.channel())}));
  const Scalar mean = cells.is_absent()
                          ? block.exact()
                          : block.dot(block.input(), 1, actual, 1 + (normal_bound * cells.fixed));

  // Each cell gets the same light whatever the input, and passes on its weight's share of the shot noise.
  const ReceiverNoise receiver = receiver_noise(block.hardware());
  const Scalar shot = scaled(receiver.shot, sum_of_squares(block, block.weight()));
  return read_out(block, {mean, per_column(block, receiver.thermal + shot)});
}

}  // namespace vitrail::photonic
