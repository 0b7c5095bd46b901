#include "ops/reduction.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "graph/operator.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace vitrail {
namespace {

class Reduce : public Operator {
 public:
  Reduce(Reduction kind, std::vector<int> dims) : kind_(kind), dims_(std::move(dims)) {}

  std::string describe() const override {
    static constexpr std::array names{"sum", "mean", "max", "min"};
    return fmt::format("{}{{dims {}}}", names.at(static_cast<std::size_t>(kind_)), fmt::join(dims_, ", "));
  }

  Tensors decompose(const Tensors& operands) const override {
    const Tensor& x = operands[0];
    const DType type = kind_ == Reduction::mean ? DType::f32 : arithmetic_type(x.element());
    Combiner combiner = Combiner::sum(type);
    if (is_extreme()) combiner = kind_ == Reduction::max ? Combiner::max(type) : Combiner::min(type);
    Shape shape = x.shape();
    for (const int dim : dims_) shape[dim] = 1;
    const Tensor total = fold(x.graph(), shape, reduced_sizes(x), combiner, [&](Axes i, const Axes& r) {
      for (std::size_t position = 0; position < dims_.size(); ++position) i[dims_[position]] = r[position];
      return std::vector{cast(x.at(i), type)};
    })[0];
    if (kind_ != Reduction::mean) return {total};
    return {compute(x.graph(), shape, [&](const Axes& i) { return total.at(i) / divisor(x); })};
  }

  Tensors gradient(const Backward& backward) const override {
    const Tensor& x = backward.operands[0];
    const Tensor& g = backward.result_gradients[0];
    if (!is_extreme())
      return {compute(x.graph(), x.shape(), [&](const Axes& i) { return g.broadcast_at(i) / divisor(x); })};
    const Tensor hits = elementwise({x, backward.results[0]},
                                    [](const Scalars& e) { return select(equal(e[0], e[1]), 1, 0); });
    return {hits * (g / reduce(hits, Reduction::sum, dims_))};
  }

 private:
  bool is_extreme() const { return kind_ == Reduction::max || kind_ == Reduction::min; }
  Scalar divisor(const Tensor& x) const {
    return kind_ == Reduction::mean ? real(product(reduced_sizes(x))) : 1;
  }

  Shape reduced_sizes(const Tensor& x) const {
    Shape sizes;
    for (const int dim : dims_) sizes.push_back(x.size(dim));
    return sizes;
  }

  Reduction kind_;
  std::vector<int> dims_;
};

}  // namespace

Tensor reduce(const Tensor& x, Reduction kind, const std::vector<int>& dims) {
  std::vector<int> sorted;
  for (const int dim : dims) sorted.push_back(dimension_of(x, dim));
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return apply_operator(Reduce(kind, std::move(sorted)), {x})[0];
}

Tensor sum(const Tensor& x) {
  std::vector<int> dims;
  for (int dim = 0; dim < x.rank(); ++dim) dims.push_back(dim);
  return reshape(reduce(x, Reduction::sum, dims), {});
}

}  // namespace vitrail
