#include "ops/convolution.h"

#include <array>

#include "graph/operator.h"
#include "graph/print.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// A convolution relates three tensors, and each is a sum of products of the other two. Those three sums are
/// the convolution, its transpose, and all their gradients.
enum Part : std::uint8_t { image, filter, response };
using Parts = std::array<Tensor, 3>;
constexpr std::array all_parts{image, filter, response};

/// `streamed` is the known part that is the input of `Factors`.
Tensor solve(Part unknown, Part streamed, const Shape& shape, const Parts& parts,
             ConvolutionSettings settings, ProductRole role);

/// Takes the two known parts, in order.
class Convolution : public Operator {
 public:
  Convolution(Part unknown, Part streamed, Shape shape, ConvolutionSettings settings)
      : unknown_(unknown), streamed_(streamed), shape_(std::move(shape)), settings_(std::move(settings)) {}

  std::string describe() const override {
    const char* name = unknown_ == filter ? "convolution_filter" : "convolution";
    return fmt::format("{}{}{{{}, {}, groups {}, {}, {}}}", is_transposed() ? "transposed_" : "", name,
                       to_string(shape_), to_string(settings_.window), settings_.groups,
                       name_of(settings_.role), name_of(settings_.product_type));
  }

  Tensors decompose(const Tensors& operands) const override {
    Graph& graph = operands[0].graph();
    const Parts parts = with_unknown(
        {as_factor(operands[0], settings_.product_type), as_factor(operands[1], settings_.product_type)}, {});
    const auto shape = [&](Part part) { return part == unknown_ ? shape_ : parts.at(part).shape(); };
    const Shape kernel = drop_first(shape(filter), 2);
    const Sliding sliding = slide_onto(shape(image), kernel, settings_.window, shape(response));
    const Index channels = shape(filter)[1];
    const Index outputs = shape(filter)[0] / settings_.groups;
    const auto group_of = [&](const Index& index, const Index& size) {
      return settings_.groups == 1 ? 0 : index / size;
    };
    // `position` is in the response, and `channel` within its group.
    const auto read_image = [&](const Axes& position, const Index& channel, const Axes& taps) {
      const Index own = (group_of(position[1], outputs) * channels) + channel;
      const Axes source = sliding.source(with_entry(position, 1, own), taps);
      return parts[image].at(source, sliding.inside(source));
    };
    const auto read_filter = [&](const Index& output, const Index& channel, const Axes& taps) {
      return parts[filter].at(join({output, channel}, drop_last(taps)));
    };

    const ProductKind kind{settings_.role};
    if (unknown_ == response) {
      return {contract(graph, kind, shape_, join(kernel, {channels}), [&](const Axes& i, const Axes& r) {
        return Factors{read_image(i, r.back(), r), read_filter(i[1], r.back(), r)};
      })};
    }
    if (unknown_ == filter) {
      return {
          contract(graph, kind, shape_, spliced(shape(response), 1, {}), [&](const Axes& i, const Axes& r) {
            const Axes position = join({r[0], i[0]}, drop_first(r));
            const Scalar of_response = parts[response].at(position);
            const Scalar of_image = read_image(position, i[1], drop_first(i, 2));
            return streamed_ == response ? Factors{of_response, of_image} : Factors{of_image, of_response};
          })};
    }
    const TapTerm term = [&](const Axes& i, const Axes& r, const Axes& valid) {
      const Index group = group_of(i[1], channels);
      const Index output = (group * outputs) + r.back();
      return parts[response].at(with_entry(i, 1, output), valid) *
             read_filter(output, i[1] - (group * channels), r);
    };
    const Summation sum = [&](Graph&, const Shape& points, const Shape& taps, const TermFunction& each) {
      return contract(graph, kind, points, taps, [&](const Axes& i, const Axes& r) {
        const Scalar both = each(i, r);
        return Factors{both.operand(0), both.operand(1)};
      });
    };
    return {sum_over_readers(graph, sliding, {outputs}, term, sum)};
  }

  Tensors gradient(const Backward& backward) const override {
    const Parts parts = with_unknown(backward.operands, backward.result_gradients[0]);
    Tensors gradients;
    for (const Part part : all_parts) {
      if (part == unknown_) continue;
      const ProductRole role = part == filter ? ProductRole::weight_gradient : ProductRole::input_gradient;
      gradients.push_back(solve(part, unknown_, parts.at(part).shape(), parts, settings_, role));
    }
    return gradients;
  }

  std::shared_ptr<const Operator> with_product_type(DType type) const override {
    auto copy = std::make_shared<Convolution>(*this);
    copy->settings_.product_type = type;
    return copy;
  }

 private:
  bool is_transposed() const { return unknown_ == image || (unknown_ == filter && streamed_ == image); }

  Parts with_unknown(Tensors known, const Tensor& unknown) const {
    known.insert(known.begin() + unknown_, unknown);
    return {known[0], known[1], known[2]};
  }

  Part unknown_;
  Part streamed_;
  Shape shape_;
  ConvolutionSettings settings_;
};

Tensor solve(Part unknown, Part streamed, const Shape& shape, const Parts& parts,
             ConvolutionSettings settings, ProductRole role) {
  Tensors known(parts.begin(), parts.end());
  known.erase(known.begin() + unknown);
  settings.role = role;
  return apply_operator(Convolution(unknown, streamed, shape, std::move(settings)), known)[0];
}

/// Checks that `x` can be that part, and returns the shape of the other one that is not the filter.
Shape result_shape(Part part, const Tensor& x, const Tensor& weight, const ConvolutionSettings& settings,
                   const Shape& output_padding = {}) {
  const int64_t groups = settings.groups;
  if (x.rank() < 3 || weight.rank() != x.rank() || groups < 1 || is_below(0, weight.size(0) % groups) ||
      x.size(1) != (part == image ? weight.size(1) * groups : weight.size(0))) {
    reject("a {}convolution with {} groups cannot take the input {} and the weight {}",
           part == image ? "" : "transposed ", groups, to_string(x.type()), to_string(weight.type()));
  }
  const Shape kernel = drop_first(weight.shape(), 2);
  if (part == image)
    return with_entry(slide(x.shape(), kernel, settings.window).output_shape(), 1, weight.size(0));
  const Shape shape = shape_before_sliding(x.shape(), kernel, settings.window, output_padding);
  require_sizes("a transposed convolution", shape);
  return with_entry(shape, 1, weight.size(1) * groups);
}

Shape channel_shape(const Tensor& x) { return join({x.size(1)}, Shape(x.rank() - 2, 1)); }

Tensor add_bias(const Tensor& sums, const Tensor& bias) {
  if (!bias) return sums;
  if (bias.shape() != Shape{sums.size(1)})
    reject("a bias of {} does not fit a convolution of {}", to_string(bias.type()), to_string(sums.shape()));
  return sums + reshape(bias, channel_shape(sums));
}

/// `x` is the part `input`.
ConvolutionGradients gradients_by(Part input, const Tensor& gradient, const Tensor& x, const Tensor& weight,
                                  const ConvolutionSettings& settings) {
  const Shape expected = result_shape(input, x, weight, settings);
  if (gradient.rank() != x.rank() || take_first(gradient.shape(), 2) != take_first(expected, 2) ||
      (input == image && !may_be_equal(gradient.shape(), expected))) {
    reject("a convolution of {} cannot have the gradient {}", to_string(expected),
           to_string(gradient.type()));
  }
  const Parts parts = input == image ? Parts{x, weight, gradient} : Parts{gradient, weight, x};
  const Tensor wide = cast(gradient, arithmetic_type(gradient.element()));
  const Part output = input == image ? response : image;
  return {solve(input, output, x.shape(), parts, settings, ProductRole::input_gradient),
          solve(filter, output, weight.shape(), parts, settings, ProductRole::weight_gradient),
          reshape(sum_to_shape(wide, channel_shape(gradient)), {gradient.size(1)})};
}

}  // namespace

Tensor convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                   const ConvolutionSettings& settings) {
  const Shape shape = result_shape(image, x, weight, settings);
  return add_bias(solve(response, image, shape, {x, weight, {}}, settings, settings.role), bias);
}

Tensor transposed_convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                              const ConvolutionSettings& settings, const Shape& output_padding) {
  const Shape shape = result_shape(response, x, weight, settings, output_padding);
  return add_bias(solve(image, response, shape, {Tensor(), weight, x}, settings, settings.role), bias);
}

ConvolutionGradients convolution_gradients(const Tensor& gradient, const Tensor& x, const Tensor& weight,
                                           const ConvolutionSettings& settings) {
  return gradients_by(image, gradient, x, weight, settings);
}

ConvolutionGradients transposed_convolution_gradients(const Tensor& gradient, const Tensor& x,
                                                      const Tensor& weight,
                                                      const ConvolutionSettings& settings) {
  return gradients_by(response, gradient, x, weight, settings);
}

}  // namespace vitrail
