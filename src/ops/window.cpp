#include "ops/window.h"

#include <fmt/format.h>

#include <numeric>

#include "ops/dimensions.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// Keeps a search over the residues of a stride quick.
constexpr int64_t max_step = int64_t{1} << 24U;

template <class T>
std::vector<T> written_out(std::string_view what, const std::vector<T>& list, std::size_t rank,
                           const T& fallback) {
  if (list.size() == rank) return list;
  if (list.size() > 1) reject("a window of {} dimensions cannot have {} {}", rank, list.size(), what);
  return std::vector<T>(rank, list.empty() ? fallback : list[0]);
}

/// Leaves the outputs at 0.
Sliding place(const Shape& shape, const Shape& kernel, const Window& window) {
  const int rank = static_cast<int>(kernel.size());
  if (rank > shape.size()) reject("a kernel of {} cannot slide over {}", to_string(kernel), to_string(shape));
  const auto strides = written_out<int64_t>("strides", window.strides, rank, 1);
  const auto dilations = written_out<int64_t>("dilations", window.dilations, rank, 1);
  const Shape before = written_out<Index>("paddings", window.before, rank, 0);
  const Shape after = written_out<Index>("paddings", window.after, rank, 0);
  const Shape input = take_last(shape, rank);
  Sliding sliding{drop_last(shape, rank), {}};
  for (int dim = 0; dim < rank; ++dim) {
    if (is_below(kernel[dim], 1)) reject("the kernel {} is empty", to_string(kernel));
    if (std::min(strides[dim], dilations[dim]) < 1 || std::max(strides[dim], dilations[dim]) > max_step)
      reject("strides and dilations must be from 1 to {}: {}", max_step, to_string(window));
    sliding.axes.push_back(
        {input[dim], kernel[dim], 0, strides[dim], dilations[dim], before[dim], after[dim]});
  }
  return sliding;
}

/// How far the kernel can move within the padded input.
Index travel(const WindowAxis& axis) { return axis.input + axis.before + axis.after - axis.reach(); }

/// Taps that are `period` apart read the same residue of the stride. They form a phase, which its first tap
/// names: input `stride * step + phase * dilation - before` is read by tap `phase + period * j` from
/// position `step - skip * j`. A run is the neighbouring phases that have equally many taps.
struct PhaseRun {
  int64_t period = 1;
  int64_t skip = 1;
  Index first_phase;
  Index phases;
  Index taps;
  Index first_step;
  Index steps;
};

std::vector<PhaseRun> phase_runs(const WindowAxis& axis) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t period = axis.stride / common;
  std::vector<PhaseRun> runs;
  const auto add = [&](const Index& first, const Index& phases, const Index& taps) {
    if (phases == 0 || taps == 0) return;
    const Index last = first + max(phases, 1) - 1;
    const Index low = ceil_div(axis.before - (last * axis.dilation), axis.stride);
    const Index high = (axis.input - 1 + axis.before - (first * axis.dilation)) / axis.stride;
    runs.push_back({period, axis.dilation / common, first, phases, taps, low, high - low + 1});
  };
  const Index longer = axis.kernel % period;
  add(0, longer, (axis.kernel / period) + 1);
  add(longer, period - longer, axis.kernel / period);
  return runs;
}

/// Every choice of one run for each axis.
std::vector<std::vector<PhaseRun>> run_choices(const Sliding& sliding) {
  std::vector<std::vector<PhaseRun>> choices(1);
  for (const WindowAxis& axis : sliding.axes) {
    std::vector<std::vector<PhaseRun>> longer;
    for (const PhaseRun& run : phase_runs(axis)) {
      for (const std::vector<PhaseRun>& choice : choices) longer.emplace_back(choice).push_back(run);
    }
    choices = std::move(longer);
  }
  return choices;
}

/// Gives the leading dimensions, and then the steps and the phases of each axis. A single phase has none.
Tensor sum_phases(Graph& graph, const Sliding& sliding, const std::vector<PhaseRun>& runs,
                  const Shape& reduced, const TapTerm& term, const Summation& sum) {
  Shape shape = sliding.leading;
  Shape tap_counts;
  for (const PhaseRun& run : runs) {
    shape.push_back(run.steps);
    if (run.phases != 1) shape.push_back(run.phases);
    tap_counts.push_back(run.taps);
  }
  return sum(graph, shape, join(tap_counts, reduced), [&](const Axes& i, Axes taps) {
    Axes position = take_first(i, static_cast<int>(sliding.leading.size()));
    auto next = i.begin() + std::ssize(position);
    std::vector<Index> valid;
    for (int dim = 0; dim < sliding.rank(); ++dim) {
      const PhaseRun& run = runs[dim];
      position.push_back(run.first_step + *next++ - (taps[dim] * run.skip));
      valid = join(valid, within(position.back(), sliding.axes[dim].output));
      taps[dim] = run.first_phase + (run.phases != 1 ? *next++ : 0) + (taps[dim] * run.period);
    }
    return term(position, taps, valid);
  });
}

/// Reads the input element `i` from a result of `sum_phases`, or zero if its phase is not among them.
Scalar read_phase(const Tensor& sums, const Sliding& sliding, const std::vector<PhaseRun>& runs,
                  const Axes& i) {
  Axes indices = drop_last(i, sliding.rank());
  std::vector<Index> valid;
  for (int dim = 0; dim < sliding.rank(); ++dim) {
    const WindowAxis& axis = sliding.axes[dim];
    const PhaseRun& run = runs[dim];
    const int64_t common = axis.stride / run.period;
    int64_t inverse = 1;
    while ((inverse * run.skip - 1) % run.period != 0) ++inverse;
    const Index padded = i[sliding.leading.size() + dim] + axis.before;
    const Index phase = padded / common * inverse % run.period;
    indices.push_back(((padded - (phase * axis.dilation)) / axis.stride) - run.first_step);
    if (run.phases != 1) indices.push_back(phase - run.first_phase);
    valid.push_back(0 - (padded % common));
    if (run.phases != run.period) valid = join(valid, within(phase - run.first_phase, run.phases));
  }
  return sums.at(indices, valid);
}

}  // namespace

Window with_same_padding(Window window, const Shape& input, const Shape& kernel, bool larger_before) {
  window.before = window.after = {};
  for (const WindowAxis& axis : place(input, kernel, window).axes) {
    const Index total = max(((ceil_div(axis.input, axis.stride) - 1) * axis.stride) - travel(axis), 0);
    window.before.push_back(larger_before ? total - (total / 2) : total / 2);
    window.after.push_back(total - window.before.back());
  }
  return window;
}

std::string to_string(const Window& window) {
  return fmt::format("strides [{}], dilations [{}], padding {} {}{}", fmt::join(window.strides, ", "),
                     fmt::join(window.dilations, ", "), to_string(window.before), to_string(window.after),
                     window.ceil_mode ? ", ceil" : "");
}

Shape Sliding::each(Index WindowAxis::* member) const {
  Shape values;
  for (const WindowAxis& axis : axes) values.push_back(axis.*member);
  return values;
}

Axes Sliding::source(Axes position, const Axes& taps) const {
  const std::span own = std::span(position).last(axes.size());
  for (int dim = 0; dim < rank(); ++dim) own[dim] = axes[dim].source(own[dim], taps[dim]);
  return position;
}

std::vector<Index> Sliding::inside(const Axes& source) const {
  const std::span own = std::span(source).last(axes.size());
  std::vector<Index> conditions;
  for (int dim = 0; dim < rank(); ++dim) {
    const WindowAxis& axis = axes[dim];
    if (axis.before != 0) conditions.push_back(own[dim]);
    if (axis.after != 0 || axis.output != (travel(axis) / axis.stride) + 1)
      conditions.push_back(axis.input - 1 - own[dim]);
  }
  return conditions;
}

Sliding slide(const Shape& shape, const Shape& kernel, const Window& window) {
  Sliding sliding = place(shape, kernel, window);
  for (WindowAxis& axis : sliding.axes) {
    axis.output = (travel(axis) / axis.stride) + 1;
    if (window.ceil_mode) {
      axis.output =
          min(ceil_div(travel(axis), axis.stride) + 1, ceil_div(axis.input + axis.before, axis.stride));
    }
    if (is_below(axis.output, min(axis.input, 1))) {
      reject("a kernel of {} with {} does not fit in {}", to_string(kernel), to_string(window),
             to_string(shape));
    }
  }
  return sliding;
}

Sliding slide_onto(const Shape& shape, const Shape& kernel, const Window& window, const Shape& output) {
  Sliding sliding = place(shape, kernel, window);
  const Shape sizes = take_last(output, sliding.rank());
  for (int dim = 0; dim < sliding.rank(); ++dim) sliding.axes[dim].output = sizes[dim];
  return sliding;
}

Shape shape_before_sliding(const Shape& output, const Shape& kernel, const Window& window,
                           const Shape& extra) {
  const Sliding sliding = place(output, kernel, window);
  const Shape extras = written_out<Index>("output paddings", extra, kernel.size(), 0);
  Shape shape = sliding.leading;
  for (int dim = 0; dim < sliding.rank(); ++dim) {
    const WindowAxis& axis = sliding.axes[dim];
    shape.push_back(axis.source(axis.input - 1, axis.kernel - 1) + 1 - axis.after + extras[dim]);
  }
  return shape;
}

Tensor sum_over_readers(Graph& graph, const Sliding& sliding, const Shape& reduced, const TapTerm& term,
                        const Summation& sum) {
  const Shape shape = sliding.input_shape();
  const Axes i = axis_range(0, static_cast<int>(shape.size()));
  std::optional<Scalar> element;
  for (const std::vector<PhaseRun>& runs : run_choices(sliding)) {
    const Scalar part = read_phase(sum_phases(graph, sliding, runs, reduced, term, sum), sliding, runs, i);
    element = element ? *element + part : part;
  }
  return compute(graph, shape, [&](const Axes&) { return *element; });
}

}  // namespace vitrail
