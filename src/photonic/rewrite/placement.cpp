#include "photonic/rewrite/placement.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/simplify/arrangement.h"
#include "graph/rewrite.h"
#include "graph/transform.h"
#include "ops/elementwise.h"
#include "photonic/rewrite/analog_product.h"
#include "photonic/rewrite/recognition.h"
#include "support/error.h"

namespace vitrail::photonic {
namespace {

std::string layer_of(std::string label) {
  constexpr std::string_view suffix = " backward";
  if (label.ends_with(suffix)) label.resize(label.size() - suffix.size());
  return label;
}

bool matches_any(const std::vector<std::string>& patterns, const std::string& layer) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches(pattern, layer); });
}

bool is_placed(const Placement& placement, const Product& product) {
  if (matches_any(placement.digital_layers, product.layer) ||
      (!placement.layers.empty() && !matches_any(placement.layers, product.layer))) {
    return false;
  }
  const bool is_forward = product.kind.role == ProductRole::forward;
  if (product.kind.attention != AttentionPart::none)
    return placement.attention && (is_forward || placement.input_gradient);
  if (is_forward) return placement.forward;
  return product.kind.role == ProductRole::input_gradient ? placement.input_gradient
                                                          : placement.weight_gradient;
}

/// Lowers all operators but `Contraction`.
Graph lowered_to_contractions(const Graph& graph, const Hardware& hardware) {
  return lower(
      graph, [&](const Composite& composite, const std::string& label) -> std::shared_ptr<const Operator> {
        if (dynamic_cast<const Contraction*>(composite.op.get()) != nullptr) return nullptr;
        const auto block_of = [&](const ProductKind& kind) {
          return is_placed(hardware.placement, {layer_of(label), kind}) ? hardware.core.block : 0;
        };
        const std::shared_ptr<const Operator> analog = composite.op->with_analog_blocks(
            {block_of({ProductRole::weight_gradient}), block_of({.attention = AttentionPart::scores})});
        return analog ? analog : composite.op;
      });
}

/// Of the elements that are read.
Tensor sum_of_squares(const Tensor& x, const Scalar& live) {
  const Scalar is_read = is_subset(live.axes(), first_bits(x.rank())) ? live : 1;
  return sum_over(x.graph(), {}, x.shape(), [&](const Axes&, const Axes& i) {
    const Scalar element = cast(x.at(i), DType::f32);
    return select(is_read, element * element, 0);
  });
}

Tensors operands_in(Graph& graph, const Operation& operation) {
  Tensors operands;
  for (const ValueId operand : std::get<Composite>(operation).operands) operands.emplace_back(graph, operand);
  return operands;
}

class Placer {
 public:
  /// The only operator in `source` is `Contraction`.
  Placer(Graph source, const Hardware& hardware, bool measure)
      : source_(std::move(source)), constants_(source_), hardware_(hardware), placed_{.measures = measure} {}

  Placed place() {
    placed_.graph = transform(source_, [&](Graph& target, const Node& original, Operation operation) {
      if (!std::holds_alternative<Composite>(operation)) return target.add(std::move(operation));
      return std::vector{add(original, operands_in(target, operation)).id()};
    });
    for (const ValueId report : reports_) placed_.graph.add_output({report});
    return std::move(placed_);
  }

 private:
  Tensor add(const Node& original, const Tensors& operands) {
    Graph& graph = operands[0].graph();
    const auto& contraction = dynamic_cast<const Contraction&>(*std::get<Composite>(original.operation).op);
    const auto digital = [&] { return contraction.decompose(operands)[0]; };
    const DType type = source_.type(original.results[0]).element;
    if (product(contraction.extents()) == 0) return digital();

    Factors before = contraction.factors_of(operands_in(source_, original.operation));
    Factors factors = contraction.factors_of(operands);
    // An imported model's weight may be on the left, and is the operand to stay in place.
    if (contraction.kind() == ProductKind() && constants_.cover(before.input) &&
        !constants_.cover(before.weight)) {
      std::swap(before.input, before.weight);
      std::swap(factors.input, factors.weight);
    }
    Product found{layer_of(original.label), recognized_kind(source_, constants_, contraction, before)};
    const bool is_preview = std::exchange(found.kind.is_preview, false);
    int& count = counts_[{original.label, found.kind}];
    found.ordinal = is_preview ? count : count++;
    if (std::ranges::count(placed_.layers, found.layer) == 0) placed_.layers.push_back(found.layer);
    if (!is_placed(hardware_.placement, found)) return digital();
    if (!is_float(type))
      reject("the hardware cannot multiply the integers of '{}'; name it in placement.digital_layers",
             found.layer);

    const auto real = [&](const Scalar& factor) {
      return cast(without_broadcasts(graph, factor), DType::f32);
    };
    Arrangement node({contraction.extents(),
                      contraction.rank(),
                      {real(factors.input), real(factors.weight), factors.live}});
    // A grouped convolution's groups become an axis of their own, so that each input is converted once.
    node.split_divided_axes(0, [](const Compute& compute) {
      std::vector<Index> indices;
      for (const Scalar& load : loads_in(compute.terms)) indices = join(indices, load.access().indices);
      return indices;
    });
    Site site = site_of(graph, node.compute(), found, constants_.cover(before.weight));
    const Tensor analog = cast(node.view_of(analog_product(site, driver_)), type);
    if (hardware_.recipe.gain_control) reports_.push_back(peak_reading(site).id());
    if (placed_.measures) {
      const Tensor exact = digital();
      reports_.insert(reports_.end(), {clipping_rate(site).id(), sum_of_squares(exact, factors.live).id(),
                                       sum_of_squares(analog - exact, factors.live).id()});
    }
    placed_.products.push_back(std::move(found));
    return analog;
  }

  /// Adds the inputs, in the order of `Chip::arguments`.
  Site site_of(Graph& graph, const Compute& compute, const Product& product, bool weight_is_constant) {
    if (placed_.products.empty()) {
      step_ = add_input(graph, "chip step", {DType::i64, {}})();
      if (!hardware_.driver.library.empty()) driver_ = add_input(graph, "chip driver", {DType::u64, {}});
    }
    const bool controls_gain = hardware_.recipe.gain_control;
    return {.hardware = hardware_,
            .space = {graph, compute, hardware_.core.block, weight_is_constant},
            .kind = product.kind,
            .is_causal = product.kind.attention == AttentionPart::values,
            .stream = add_input(graph, "noise stream", {DType::u64, {}})(),
            .step = step_,
            .gain = controls_gain ? add_input(graph, "gain", {})()
                                  : Scalar::constant(hardware_.core.gain, DType::f32),
            .keeps_readings = controls_gain || placed_.measures};
  }

  Graph source_;
  Constants constants_;  ///< Of the source.
  const Hardware& hardware_;
  Placed placed_;
  std::map<std::pair<std::string, ProductKind>, int> counts_;
  std::vector<ValueId> reports_;  ///< In the order of `Chip::finish`.
  Scalar step_;
  Tensor driver_;
};

}  // namespace

bool matches(const std::string& pattern, const std::string& layer) {
  return pattern == layer || fnmatch(pattern.c_str(), layer.c_str(), 0) == 0;
}

std::string Product::name() const {
  return fmt::format("{}: {}{}", layer, name_of(kind), ordinal > 0 ? fmt::format(" {}", ordinal + 1) : "");
}

Placed place_on_core(const Graph& graph, const Hardware& hardware, bool measure) {
  return Placer(with_inputs_first(lowered_to_contractions(graph, hardware)), hardware, measure).place();
}

}  // namespace vitrail::photonic
