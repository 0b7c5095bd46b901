#include "photonic/site.h"

#include "photonic/noise.h"

namespace vitrail::photonic {

Scalar Site::random_bits(std::string_view name, Per per) {
  // A vector's own axes come first, so that padding them moves no other element.
  const Mask own = per == Per::weight ? space.columns : space.rows;
  const Index vector = (space.position({own, space.batch, space.blocks}) * 2) + (per == Per::weight ? 1 : 0);
  // The second key is the same in every run, so it is worked out when the program is loaded.
  const auto table = static_cast<int64_t>(Digest::of(name).add(per).low);
  const Index element = space.position({per == Per::reading ? space.columns : space.channels});
  return mixed(space.store(noise_key(stream, vector)),
               space.store(noise_key(Scalar::integer(table, DType::u64), element)));
}

}  // namespace vitrail::photonic
