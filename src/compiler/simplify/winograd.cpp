#include "compiler/simplify/winograd.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/simplify/constants.h"
#include "compiler/tiling/choices.h"
#include "compiler/tiling/product.h"
#include "graph/rewrite.h"
#include "graph/transform.h"
#include "ops/dimensions.h"

namespace vitrail {
namespace {

constexpr int taps = 3;
constexpr int outputs = 2;  ///< Of a tile, along each side.
constexpr int inputs = outputs + taps - 1;

using Scalars = std::vector<Scalar>;
using Transform = Scalars (*)(const Scalars&);

Scalars transform_image(const Scalars& d) { return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]}; }
Scalars transform_filter(const Scalars& g) {
  return {g[0], ((g[0] + g[2]) + g[1]) * 0.5, ((g[0] + g[2]) - g[1]) * 0.5, g[2]};
}
Scalars transform_sums(const Scalars& m) { return {m[0] + (m[1] + m[2]), (m[1] - m[2]) - m[3]}; }

/// Element (`row`, `column`) of a square of `side` elements that is transformed along both sides.
Scalar transformed(Transform transform, int side, const Index& row, const Index& column,
                   const std::function<Scalar(int, int)>& element) {
  Scalars columns;
  for (int x = 0; x < side; ++x) {
    Scalars line;
    for (int y = 0; y < side; ++y) line.push_back(element(y, x));
    columns.push_back(choose_along(row, transform(line)));
  }
  return choose_along(column, transform(columns));
}

/// The image depends on only the sum of a position and a tap, or else on only their difference.
struct Slide {
  int position = -1;
  int tap = -1;
  bool reversed = false;

  int tap_at(int offset) const { return reversed ? taps - 1 - offset : offset; }
};

struct Filtering {
  Scalar image;
  Scalar filter;
  std::array<Slide, 2> slides;
  int output_channel = -1;
  Mask other_positions = 0;  ///< Parallel axes of the image alone, such as the batch.
  Mask depth = 0;            ///< Reduction axes other than the two taps.
};

std::optional<Filtering> match_filtering(const Compute& compute, const Scalar& image, const Scalar& filter) {
  const Mask parallel = first_bits(compute.rank);
  const Mask reduced = first_bits(static_cast<int>(compute.extents.size())) & ~parallel;
  const Mask channels = filter.axes() & parallel;
  if (image.op() != Op::load || !image.operands().empty() || !std::has_single_bit(channels) ||
      (image.axes() & channels) != 0) {
    return std::nullopt;
  }
  std::vector<Slide> slides;
  for (const Index& index : image.access().indices) {
    const Mask position = axes_in(index) & parallel;
    const Mask tap = axes_in(index) & reduced;
    if (!std::has_single_bit(position) || !std::has_single_bit(tap) || compute.extents[*Bits{tap}] != taps)
      continue;
    const Slide slide{*Bits{position}, *Bits{tap}, stride_along(index, *Bits{tap}) == Index(-1)};
    Axes shifted = axis_range(0, static_cast<int>(compute.extents.size()));
    shifted[slide.position] += 1;
    shifted[slide.tap] += slide.reversed ? 1 : -1;
    if (compose(image, shifted).digest() == image.digest()) slides.push_back(slide);
  }
  if (slides.size() < 2) return std::nullopt;
  Filtering found{image,  filter, {slides.end()[-2], slides.back()}, *Bits{channels}, parallel & ~channels,
                  reduced};
  for (const Slide& slide : found.slides) {
    found.other_positions &= ~bit(slide.position);
    found.depth &= ~bit(slide.tap);
  }
  return found.slides[0].position != found.slides[1].position && found.slides[0].tap != found.slides[1].tap
             ? std::optional(found)
             : std::nullopt;
}

Shape extents_of(const Compute& compute, Mask axes) {
  Shape extents;
  for (const int axis : Bits{axes}) extents.push_back(compute.extents[axis]);
  return extents;
}

/// Compares the two ways, in multiplications. Transforms and traffic count as the multiplications that they
/// take as long as.
bool gains(const Graph& graph, const Compute& compute, const Filtering& filtering, bool is_filter_constant) {
  const auto size = [&](Mask axes) {
    return static_cast<double>(
        evaluate(product(extents_of(compute, axes)), {.symbols = graph.typical_sizes()}));
  };
  double points = size(filtering.other_positions);
  double tiles = points;
  for (const Slide& slide : filtering.slides) {
    points *= size(bit(slide.position));
    tiles *= std::ceil(size(bit(slide.position)) / outputs);
  }
  const double depth = size(filtering.depth);
  const double channels = size(bit(filtering.output_channel));
  constexpr double transform_cost = 12;  // For each transformed element of the image or the sums.
  const double filter_cost = is_filter_constant ? 16 : 80;
  const double minimal =
      inputs * inputs *
      (((tiles + filter_cost) * depth * channels) + (tiles * transform_cost * (depth + channels)));
  return std::min(depth, channels) >= 16 && 1.1 * minimal < taps * taps * points * depth * channels;
}

class Rewriter {
 public:
  Rewriter(Graph& graph, const Compute& compute, const Filtering& filtering)
      : graph_(graph),
        compute_(compute),
        filtering_(filtering),
        others_(extents_of(compute, filtering.other_positions)),
        depth_(extents_of(compute, filtering.depth)),
        channels_(compute.extents[filtering.output_channel]) {
    tiles_ = others_;
    for (const Slide& slide : filtering.slides)
      tiles_.push_back(ceil_div(compute.extents[slide.position], outputs));
  }

  /// [other positions..., tile row, row in it, tile column, column in it, channel]
  Tensor tiled_result() const {
    const Tensor image = transformed_image();
    const Tensor filter = transformed_filter();
    const Tensor sums = sum_over(graph_, join(join(square_, tiles_), {channels_}), depth_,
                                 [&](const Axes& i, const Axes& depth) {
                                   return image.at(join(drop_last(i), depth)) *
                                          filter.at(join(join(take_first(i, 2), depth), {i.back()}));
                                 });
    const Shape shape = join(others_, {tiles_.end()[-2], outputs, tiles_.back(), outputs, channels_});
    return compute(graph_, shape, [&](const Axes& i) {
      const Axes own = take_last(i, 5);
      return transformed(transform_sums, inputs, own[1], own[3], [&](int y, int x) {
        return sums.at(join(join({y, x}, drop_last(i, 5)), {own[0], own[2], own[4]}));
      });
    });
  }

  Tensor in_original_shape(const Tensor& tiled) const {
    return compute(graph_, take_first(compute_.extents, compute_.rank), [&](const Axes& i) {
      Axes place;
      for (const int axis : Bits{filtering_.other_positions}) place.push_back(i[axis]);
      for (const Slide& slide : filtering_.slides)
        place = join(place, {i[slide.position] / outputs, i[slide.position] % outputs});
      return tiled.at(join(place, {i[filtering_.output_channel]}));
    });
  }

 private:
  static void assign(Axes& point, Mask axes, std::span<const Index> values) {
    auto value = values.begin();
    for (const int axis : Bits{axes}) point[axis] = *value++;
  }

  Tensor transformed_image() const {
    return compute(graph_, join(join(square_, tiles_), depth_), [&](const Axes& i) {
      return transformed(transform_image, inputs, i[0], i[1], [&](int y, int x) {
        Access point{.indices = Axes(compute_.extents.size())};
        assign(point.indices, filtering_.other_positions, drop_first(i, 2));
        assign(point.indices, filtering_.depth, take_last(i, static_cast<int>(depth_.size())));
        for (int side = 0; side < 2; ++side) {
          // The first output that reads this element. In the last tile it may not exist.
          const Slide& slide = filtering_.slides.at(side);
          const int offset = side == 0 ? y : x;
          const int reader = std::max(offset - (taps - 1), 0);
          const Index position = (i[2 + others_.size() + side] * outputs) + reader;
          point.indices[slide.position] = position;
          point.indices[slide.tap] = slide.tap_at(offset - reader);
          if (reader > 0) point.valid.push_back(compute_.extents[slide.position] - 1 - position);
        }
        return read_through(point, filtering_.image);
      });
    });
  }

  Tensor transformed_filter() const {
    return compute(graph_, join(join(square_, depth_), {channels_}), [&](const Axes& i) {
      return transformed(transform_filter, taps, i[0], i[1], [&](int y, int x) {
        Axes point(compute_.extents.size());
        assign(point, filtering_.depth, drop_first(i, 2));
        point[filtering_.output_channel] = i.back();
        point[filtering_.slides[0].tap] = filtering_.slides[0].tap_at(y);
        point[filtering_.slides[1].tap] = filtering_.slides[1].tap_at(x);
        return compose(filtering_.filter, point);
      });
    });
  }

  const Shape square_{inputs, inputs};
  Graph& graph_;
  const Compute& compute_;
  const Filtering& filtering_;
  Shape others_;
  Shape depth_;
  Index channels_;
  Shape tiles_;  ///< The other positions, and the counts of tiles along the two sides.
};

/// NaN if an element is not finite, and otherwise zero. Summing each channel apart first keeps lanes apart.
Tensor taint_of(const Tensor& x) {
  const Tensor by_channel =
      sum_over(x.graph(), {x.size(-1)}, drop_last(x.shape()),
               [&](const Axes& i, const Axes& r) { return x.at(join(r, i)) - x.at(join(r, i)); });
  return sum_over(x.graph(), {}, {x.size(-1)}, [&](const Axes&, const Axes& r) { return by_channel.at(r); });
}

/// Finds the nodes of one graph to rewrite.
class Chooser {
 public:
  Chooser(const Graph& graph, Winograd where) : graph_(graph), constants_(graph), where_(where) {}

  std::optional<Filtering> filtering_of(const Operation& operation) {
    // The rewritten nodes have two more axes, and later passes add their own.
    constexpr std::size_t most_axes = 9;
    const auto* compute = std::get_if<Compute>(&operation);
    if (compute == nullptr || !is_sum_of_products(*compute) || compute->terms[0].type() != DType::f32 ||
        compute->extents.size() > most_axes) {
      return std::nullopt;
    }
    const std::vector<Scalar>& factors = compute->terms[0].operands();
    for (int side = 0; side < 2; ++side) {
      std::optional<Filtering> found = match_filtering(*compute, factors[side], factors[1 - side]);
      if (!found || constants_.cover(found->image)) continue;
      if (where_ == Winograd::wherever_possible ||
          gains(graph_, *compute, *found, constants_.cover(found->filter)))
        return found;
    }
    return std::nullopt;
  }

 private:
  const Graph& graph_;
  Constants constants_;
  Winograd where_;
};

/// Whether what a run overwrites is little enough to keep a copy of, as running statistics are.
bool can_be_undone(const Graph& graph) {
  constexpr int64_t most_bytes = 1 << 20;
  int64_t bytes = 0;
  for (const Output& output : graph.outputs())
    bytes += output.overwrites ? byte_count(graph.type(output.value), graph.typical_sizes()) : 0;
  return bytes <= most_bytes;
}

}  // namespace

std::optional<Graph> with_minimal_filtering(const Graph& graph, Winograd where) {
  std::optional<Chooser> chooser(std::in_place, graph, where);
  const auto is_chosen = [&](const Node& node) { return chooser->filtering_of(node.operation).has_value(); };
  if (where == Winograd::never || !can_be_undone(graph) || std::ranges::none_of(graph.nodes(), is_chosen))
    return std::nullopt;

  chooser.reset();
  std::vector<ValueId> taints;
  Graph result =
      transform(graph, [&](Graph& target, const Node&, Operation operation) -> std::vector<ValueId> {
        if (!chooser) chooser.emplace(target, where);
        const std::optional<Filtering> filtering = chooser->filtering_of(operation);
        if (!filtering) return target.add(std::move(operation));
        const Rewriter rewriter(target, std::get<Compute>(operation), *filtering);
        const Tensor tiled = rewriter.tiled_result();
        taints.push_back(taint_of(tiled).id());
        return {rewriter.in_original_shape(tiled).id()};
      });
  result.set_label("finite");
  add_output(compute(result, {}, [&](const Axes&) {
    Scalar total;
    for (const ValueId taint : taints) total = total + Tensor(result, taint)();
    return equal(equal(total, 0), Scalar::constant(0, DType::boolean));
  }));
  return result;
}

}  // namespace vitrail
