#pragma once

#include <unordered_map>

#include "compiler/cpu/emitter.h"

namespace vitrail::cpu {

/// Emits scalar expressions for one vector of points, each shared part once.
/// A part that does not vary along the lanes is a scalar.
class ExpressionEmitter {
 public:
  ExpressionEmitter(Emitter& emitter, Lanes lanes) : e_(emitter), lanes_(lanes) {}
  /// Starts from what `outer` has emitted, which must all be scalars or be on the same lanes.
  ExpressionEmitter(const ExpressionEmitter& outer, Lanes lanes, std::vector<Value*> arguments = {})
      : e_(outer.e_), lanes_(lanes), arguments_(std::move(arguments)), known_(outer.known_) {}

  /// A vector of the lanes' width.
  Value* vector(const Scalar& x) { return e_.splat(emit(x), lanes_.width); }
  Value* emit(const Scalar& x);
  /// Emits the parts of `roots` that do not vary along `axes`, so that loops along those need not.
  void hoist(std::span<const Scalar> roots, Mask axes);
  /// Emits the loads in these stores' values that do not vary along `axes`.
  void hoist(std::span<const kernel::Store> stores, Mask axes);

  /// Writes to the place that the load `target` reads.
  void store(const Scalar& target, Value* value);
  /// Does stores that have no combiner. All values are read before any is stored.
  void store(std::span<const kernel::Store> stores);

 private:
  Value* compute(const Scalar& x);
  /// Null unless `x` adds or subtracts a product of floats.
  Value* fused_multiply_add(const Scalar& x);
  std::vector<Value*> operands_of(const Scalar& x);

  Emitter& e_;
  Lanes lanes_;
  std::vector<Value*> arguments_;
  std::unordered_map<Digest, Value*> known_;
};

/// Applies a combiner to two tuples of equal width.
std::vector<Value*> combine(Emitter& e, const Combiner& combiner, const std::vector<Value*>& first,
                            const std::vector<Value*>& second);

}  // namespace vitrail::cpu
