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

/// The three factors, as a node's terms. A grouped convolution's groups become an axis of their own, so that
/// each input is converted once.
Arrangement with_groups_apart(const Graph& graph, const Contraction& contraction, const Factors& factors) {
  const Factors own = without_broadcasts(graph, factors);
  Arrangement node({contraction.extents(),
                    contraction.rank(),
                    {cast(own.input, DType::f32), cast(own.weight, DType::f32), own.live}});
  node.split_divided_axes(0, [](const Compute& compute) {
    std::vector<Index> indices;
    for (const Scalar& load : loads_in(compute.terms)) indices = join(indices, load.access().indices);
    return indices;
  });
  return node;
}

class Placer {
 public:
  /// The only operator in `source` is `Contraction`.
  Placer(Graph source, const Hardware& hardware, bool measure)
      : source_(std::move(source)), recognizer_(source_), hardware_(hardware), placed_{.measures = measure} {}

  Placed place() {
    placed_.graph = transform(source_, [&](Graph& target, const Node& original, Operation operation) {
      const auto* composite = std::get_if<Composite>(&operation);
      return composite == nullptr ? target.add(std::move(operation))
                                  : std::vector{add(target, original, *composite).id()};
    });
    for (const ValueId report : reports_) placed_.graph.add_output({report});
    return std::move(placed_);
  }

 private:
  Tensor add(Graph& graph, const Node& original, const Composite& composite) {
    const auto& contraction = dynamic_cast<const Contraction&>(*composite.op);
    Factors factors = contraction.factors_of(composite.operands);
    if (product(contraction.extents()) == 0) return contraction.sum(graph, factors);
    const Recognized& recognized = recognizer_[original];
    const Product found = enrol(original.label, recognized.kind, contraction.kind().is_preview);
    if (!is_placed(hardware_.placement, found)) return contraction.sum(graph, factors);
    const DType type = source_.type(original.results[0]).element;
    if (!is_float(type))
      reject("the hardware cannot multiply the integers of '{}'; name it in placement.digital_layers",
             found.layer);

    if (recognized.swaps) std::swap(factors.input, factors.weight);
    const Arrangement node = with_groups_apart(graph, contraction, factors);
    Site site = site_of(graph, node.compute(), found, recognized.weight_is_constant);
    const Tensor analog = cast(node.view_of(analog_product(site, driver_)), type);
    if (hardware_.recipe.gain_control) reports_.push_back(peak_reading(site).id());
    if (placed_.measures) add_measurements(site, analog, contraction.sum(graph, factors), factors.live);
    placed_.products.push_back(found);
    return analog;
  }

  /// Digital products are counted too, so that placing one changes no other's noise.
  Product enrol(const std::string& label, const ProductKind& kind, bool is_preview) {
    int& count = counts_[{label, kind}];
    Product product{layer_of(label), kind, is_preview ? count : count++};
    if (std::ranges::count(placed_.layers, product.layer) == 0) placed_.layers.push_back(product.layer);
    return product;
  }

  void add_measurements(Site& site, const Tensor& analog, const Tensor& digital, const Scalar& live) {
    for (const Tensor& figure :
         {clipping_rate(site), sum_of_squares(digital, live), sum_of_squares(analog - digital, live)})
      reports_.push_back(figure.id());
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
  Recognizer recognizer_;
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
