#include "api/session.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "onnx/import.h"
#include "support/fork.h"

namespace vitrail {
namespace {

/// The `misfit` at which tiles are worth choosing again.
constexpr double far = 16;
/// Only the first three programs may be compiled for speed alone.
constexpr int most_voluntary_compilations = 3;

/// Each variant packs its own copy of the weights, so fewer are kept of a model that has this many.
constexpr int64_t heavy_bytes = int64_t{64} << 20U;
constexpr std::size_t most_heavy_variants = 4;
constexpr std::size_t most_light_variants = 32;

/// 1 for the sizes that tiles were chosen for, and otherwise the factor between the two. Smaller sizes count
/// twice over: they leave workers without a task, whereas larger ones only make more tasks.
double misfit(std::span<const HostTensor> typical, std::span<const HostTensor> arguments) {
  double worst = 1;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    double factor = 1;
    for (std::size_t dim = 0; dim < arguments[position].shape().size(); ++dim) {
      const double ratio = static_cast<double>(std::max<int64_t>(arguments[position].shape()[dim], 1)) /
                           static_cast<double>(std::max<int64_t>(typical[position].shape()[dim], 1));
      factor *= ratio >= 1 ? ratio : 1 / (ratio * ratio);
    }
    worst = std::max(worst, factor);
  }
  return worst;
}

}  // namespace

int64_t folded_bytes(const Program& program) {
  return std::reduce(program.plan().folded_bytes.begin(), program.plan().folded_bytes.end());
}

struct Session::Variant {
  Variant(onnx::Imported imported, std::vector<std::string> overridden_names, const Session& session)
      : number(session.compilations_),
        guards(std::move(imported.guards)),
        overridden(std::move(overridden_names)),
        program(imported.graph, session.target_) {
    const std::vector<int64_t> sizes = imported.graph.typical_sizes();
    for (const TensorType& type : guards.types)
      examples.emplace_back(type.element, evaluate(type.shape, {.symbols = sizes}), nullptr);
    for (const auto& [position, value] : guards.values) examples[position] = value;
  }

  bool is_heavy() const { return folded_bytes(program.program()) >= heavy_bytes; }

  /// Whether this serves what the other was compiled for, and about as well.
  bool supersedes(const Variant& other) const {
    const auto is_known = [&](const auto& value) { return other.guards.values.contains(value.first); };
    return overridden == other.overridden && std::ranges::all_of(guards.values, is_known) &&
           guards.accept(other.examples) && misfit(examples, other.examples) < far;
  }

  int number;  ///< In the order of compiling.
  onnx::Guards guards;
  std::vector<std::string> overridden;
  PlacedProgram program;
  std::vector<HostTensor> examples;  ///< Only those that the guards read have elements.
};

Session::Session(onnx::Model model, Target target) : target_(std::move(target)), model_(std::move(model)) {
  const ForkDelay delay;
  if (std::optional<onnx::Imported> imported = onnx::import_model(model_))
    keep(std::make_shared<const Variant>(std::move(*imported), std::vector<std::string>(), *this));
}

std::shared_ptr<const PlacedProgram> Session::program_for(const Arguments& arguments) {
  VariantPointer variant = find(arguments);
  if (!variant) {
    const ForkSafeLock lock(compile_mutex_);
    variant = find(arguments);  // Another thread may have just compiled it.
    if (!variant) variant = compile(arguments);
  }
  return {variant, &variant->program};
}

Session::VariantPointer Session::find(const Arguments& arguments) {
  const ForkSafeLock lock(variants_mutex_);
  auto best = variants_.end();
  double least = std::numeric_limits<double>::infinity();
  for (auto entry = variants_.begin(); entry != variants_.end(); ++entry) {
    const Variant& variant = **entry;
    if (variant.overridden != arguments.overridden || !variant.guards.accept(arguments.tensors)) continue;
    // Code for exact sizes wins. No tie goes by the order of use, or equal calls could differ in rounding.
    const double score =
        variant.program.signature().symbols.empty() ? 0 : misfit(variant.examples, arguments.tensors);
    if (best == variants_.end() || std::pair(score, variant.number) < std::pair(least, (*best)->number)) {
      least = score;
      best = entry;
    }
  }
  if (best == variants_.end() || (least >= far && compilations_ < most_voluntary_compilations))
    return nullptr;
  std::rotate(variants_.begin(), best, best + 1);
  return variants_.front();
}

Session::VariantPointer Session::compile(const Arguments& arguments) {
  const onnx::Sizes sizes = compilations_ == 0 ? onnx::Sizes::fixed : onnx::Sizes::dynamic;
  auto variant = std::make_shared<const Variant>(
      onnx::import_model(model_.overriding(arguments.overridden), arguments.tensors, sizes),
      arguments.overridden, *this);
  keep(variant);
  return variant;
}

void Session::keep(const VariantPointer& added) {
  const ForkSafeLock lock(variants_mutex_);
  std::erase_if(variants_,
                [&](const VariantPointer& old) { return old->is_heavy() && added->supersedes(*old); });
  variants_.insert(variants_.begin(), added);
  variants_.resize(std::min(variants_.size(), added->is_heavy() ? most_heavy_variants : most_light_variants));
  ++compilations_;
}

}  // namespace vitrail
