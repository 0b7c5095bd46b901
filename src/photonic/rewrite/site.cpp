#include "photonic/rewrite/site.h"

#include "photonic/rewrite/noise.h"

namespace vitrail::photonic {
namespace {

/// A vector's key takes long to work out, so it must serve many elements.
Mask batch_of_elements(const Space& space) { return space.is_depthwise() ? space.batch : 0; }

}  // namespace

Scalar Site::vector_bits(Per per) {
  const Factors& factors = space.factors();
  const bool of_weight = per == Per::weight;
  std::vector<Scalar> vector =
      of_weight ? space.source_of(factors.weight, space.batch | space.columns)
                : space.source_of(factors.input, (space.batch | space.rows) & ~batch_of_elements(space));
  vector.push_back(Scalar::index((space.position({space.blocks}) * 2) + (of_weight ? 1 : 0)));
  return space.store(noise_key(stream, vector));
}

Scalar Site::random_bits(std::string_view name, Per per) {
  // The second key is the same in every run, so it is worked out when the program is loaded.
  const Scalar table = Scalar::integer(static_cast<int64_t>(Digest::of(name).add(per).low), DType::u64);
  const Index element =
      space.position({batch_of_elements(space), per == Per::reading ? space.columns : space.channels});
  return mixed(vector_bits(per), space.store(noise_key(table, {Scalar::index(element)})));
}

}  // namespace vitrail::photonic
