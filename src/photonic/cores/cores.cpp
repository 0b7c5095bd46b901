#include "photonic/cores/cores.h"

#include "support/error.h"

namespace vitrail::photonic {

Scalar read_core(Block& block) {
  switch (block.hardware().core.kind) {
    case CoreKind::crossbar: return read_crossbar(block);
    case CoreKind::weight_bank: return read_weight_bank(block);
    case CoreKind::microring: return read_microring(block);
    case CoreKind::mzi_mesh: return read_mesh(block);
    case CoreKind::rns: return read_rns(block);
    case CoreKind::custom: return read_custom(block);
  }
  internal_error("unknown kind of core");
}

}  // namespace vitrail::photonic
