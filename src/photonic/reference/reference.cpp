#include "photonic/reference/simulator.h"
#include "support/error.h"

namespace vitrail::photonic {

std::unique_ptr<Reference> make_reference(const Hardware& hardware, int64_t seed) {
  using namespace reference;
  switch (hardware.core.kind) {
    case CoreKind::crossbar: return make_crossbar(hardware, seed);
    case CoreKind::weight_bank: return make_weight_bank(hardware, seed);
    case CoreKind::microring: return make_microring(hardware, seed);
    case CoreKind::mzi_mesh: return make_mesh(hardware, seed);
    // Without moduli it has no effects either, and any ideal core serves.
    case CoreKind::rns:
      return (hardware.devices.rns.moduli.empty() ? make_crossbar : make_rns)(hardware, seed);
    case CoreKind::custom: break;
  }
  reject("a custom core has no device-level reference");
}

}  // namespace vitrail::photonic
