#include "testing/random_graph.h"

#include <algorithm>
#include <numeric>

#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/reduction.h"

namespace vitrail::testing {
namespace {

class Generator {
 public:
  Generator(Random& random, bool differentiable)
      : random_(random), differentiable_(differentiable), largest_(differentiable ? 400 : 12000) {
    dynamic_ = graph_.add_symbol({"n", differentiable ? 3 : pick<int64_t>({5, 24, 70})});
    add_input(graph_, "size", {DType::u8, {dynamic_}});
  }

  Graph generate() {
    pool_.push_back(input(shape(2 + below(2))));
    for (int count = 4 + below(12); count > 0; --count) {
      const Tensor result = apply(below(3) > 0 ? pool_.back() : pick(pool_));
      if (result && volume(result.shape()) <= largest_ && result.rank() <= 5) pool_.push_back(result);
    }
    if (differentiable_) {
      const Tensor last = sum(pool_.back() * input(pool_.back().shape()));
      add_output(last + sum(pick(pool_)));
    } else {
      add_outputs();
    }
    return std::move(graph_);
  }

 private:
  int below(int64_t limit) { return static_cast<int>(random_() % limit); }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  int64_t volume(const Shape& shape) const {
    return evaluate(product(shape), {.symbols = graph_.typical_sizes()});
  }

  Index size() {
    if (below(6) == 0) return dynamic_;
    return differentiable_ ? pick<int64_t>({1, 2, 3, 4, 5})
                           : pick<int64_t>({1, 2, 3, 5, 7, 12, 16, 17, 32, 33, 48, 64, 67, 96, 131});
  }

  Shape shape(int rank) {
    Shape sizes;
    while (sizes.size() < rank) {
      sizes.push_back(size());
      if (volume(sizes) > largest_) sizes.back() = 2;
    }
    return sizes;
  }

  Tensor input(const Shape& shape, DType type = DType::f32) {
    const Tensor added = add_input(graph_, "x", {type, shape});
    if (type == DType::f32) inputs_.push_back(added);
    return added;
  }

  /// An operand that broadcasts to `shape`: an earlier result if one fits, which makes shared intermediates.
  Tensor partner(Shape shape) {
    Tensors fitting;
    std::ranges::copy_if(pool_, std::back_inserter(fitting),
                         [&](const Tensor& x) { return x.shape() == shape; });
    if (!fitting.empty() && below(2) == 0) return pick(fitting);
    shape.erase(shape.begin(), shape.begin() + below(std::ssize(shape) + 1));
    for (Index& size : shape) size = below(4) == 0 ? 1 : size;
    return input(shape, differentiable_ || below(4) > 0 ? DType::f32 : DType::bf16);
  }

  Tensor unary(const Tensor& x) {
    switch (below(6)) {
      case 0: return gelu(x);
      case 1: return elementwise(x, [](const Scalar& e) { return tanh(e); });
      case 2: return elementwise(x, [](const Scalar& e) { return erf(e * 0.7); });
      case 3: return elementwise(x, [](const Scalar& e) { return log(1 + (e * e)); });
      case 4: return elementwise(x, [](const Scalar& e) { return exp(-sqrt(1 + (e * e))); });
      default: return elementwise(x, [](const Scalar& e) { return select(less(e, 0), e * 0.1, abs(e)); });
    }
  }

  Tensor binary(const Tensor& x) {
    const Tensor y = partner(x.shape());
    switch (below(4)) {
      case 0: return x + y;
      case 1: return y * elementwise(x, [](const Scalar& e) { return sigmoid(e); });
      case 2: return elementwise({x, y}, [](const Scalars& e) { return e[0] / (2 + (e[1] * e[1])); });
      default: return elementwise({x, y}, [](const Scalars& e) { return maximum(e[0], e[1] - 0.25); });
    }
  }

  Tensor reshaped(const Tensor& x) {
    Shape shape = x.shape();
    const int dim = below(x.rank());
    const int64_t factor = pick<int64_t>({2, 3, 4, 16});
    if (below(2) == 0 && shape[dim] % factor == 0) {
      shape[dim] = shape[dim] / factor;
      shape.insert(shape.begin() + dim + below(2), factor);
    } else if (dim > 0 && below(3) == 0) {
      std::swap(shape[dim - 1], shape[dim]);
    } else if (dim > 0) {
      shape[dim - 1] *= shape[dim];
      shape.erase(shape.begin() + dim);
    }
    return reshape(x, shape);
  }

  Tensor transposed(const Tensor& x) {
    std::vector<int> order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    for (int i = 1; i < x.rank(); ++i) std::swap(order[i], order[below(i + 1)]);
    return transpose(x, order);
  }

  Tensor multiplied(const Tensor& x) {
    if (x.rank() < 2) return {};
    const MatmulSettings settings{below(3) == 0, below(2) == 0};
    const Index& depth = x.size(settings.transpose_left ? -2 : -1);
    Shape other = below(3) == 0 ? drop_last(x.shape(), 2) : Shape();
    other = settings.transpose_right ? join(other, {size(), depth}) : join(other, {depth, size()});
    if (volume(other) > largest_) return {};
    const Tensor raw = below(5) == 0 ? matmul(x, x, {settings.transpose_left, !settings.transpose_left})
                                     : matmul(x, input(other), settings);
    return elementwise(raw, [&](const Scalar& e) { return tanh(e * 0.1); });
  }

  /// Narrow operands come straight from inputs, where both sides round them alike.
  Tensor narrow_product(const Tensor& x) {
    if (x.rank() != 2) return {};
    const auto [left, right] = pick<std::pair<DType, DType>>(
        {{DType::bf16, DType::bf16}, {DType::u8, DType::i8}, {DType::i8, DType::i16}});
    const MatmulSettings settings{below(2) == 0, below(2) == 0};
    const Index depth = size();
    const Tensor a = input(settings.transpose_left ? Shape{depth, x.size(0)} : Shape{x.size(0), depth}, left);
    const Tensor b =
        input(settings.transpose_right ? Shape{x.size(1), depth} : Shape{depth, x.size(1)}, right);
    return elementwise({x, matmul(a, b, settings)},
                       [](const Scalars& e) { return e[0] + tanh(e[1] * 0.001); });
  }

  /// A strided, padded window along one dimension: a pooling, or a convolution along the last.
  Tensor windowed(const Tensor& x) {
    const int dim = below(x.rank());
    const int64_t window = 2 + below(3);
    const int64_t stride = 1 + below(2);
    Shape shape = x.shape();
    shape[dim] = ceil_div(shape[dim], Index(stride));
    const auto tap = [&](Axes i, const Index& offset) {
      i[dim] = (i[dim] * stride) + offset - 1;
      return x.at(i, {i[dim], x.size(dim) - 1 - i[dim]});
    };
    if (dim == x.rank() - 1 || below(2) == 0)
      return max_over(graph_, shape, {window}, [&](const Axes& i, const Axes& w) { return tap(i, w[0]); });
    shape.back() = size();
    const Tensor filter = input({window, x.size(-1), shape.back()});
    const Tensor sums = sum_over(graph_, shape, {window, x.size(-1)}, [&](const Axes& i, const Axes& r) {
      return tap(join(drop_last(i), {r[1]}), r[0]) * filter(r[0], r[1], i.back());
    });
    return elementwise(sums, [](const Scalar& e) { return tanh(e * 0.1); });
  }

  Tensor reduced(const Tensor& x) {
    std::vector<int> dims{below(x.rank())};
    if (below(3) == 0) dims.push_back(below(x.rank()));
    const Tensor result =
        reduce(x, pick<Reduction>({Reduction::mean, Reduction::mean, Reduction::max, Reduction::min}), dims);
    return below(2) == 0 ? x - result : result;
  }

  Tensor scattered(const Tensor& x) {
    Shape updates = x.shape();
    updates[0] = size();
    if (volume(updates) > largest_) return {};
    const Tensor rows = input({updates[0]}, DType::i32);
    return add_node(graph_, Scatter{x.id(), rows.id(), input(updates).id()})[0];
  }

  Tensor apply(const Tensor& x) {
    const int dim = below(x.rank());
    switch (below(differentiable_ ? 14 : 18)) {
      case 0: return unary(x);
      case 1:
      case 2: return binary(x);
      case 3: return reshaped(x);
      case 4: return transposed(x);
      case 5:
      case 6:
      case 7: return multiplied(x);
      case 8: return reduced(x);
      case 9: return slice(x, dim, below(5) - 2, below(2) == 0 ? size() : x.size(dim));
      case 10: return concatenate({x, unary(x)}, dim);
      case 11: return gather_rows(x, input({size()}, pick<DType>({DType::i32, DType::i64})));
      case 12: return softmax(x);
      case 13: return layer_norm(x, input({x.size(-1)}), input({x.size(-1)}), 0.5);
      case 14:
      case 15: return windowed(x);
      case 16: return narrow_product(x);
      default: return scattered(x);
    }
  }

  void add_outputs() {
    add_output(below(5) == 0 ? cast(pool_.back(), DType::bf16) : pool_.back());
    for (int count = below(3); count > 0; --count) add_output(pick(pool_));
    for (const Tensor& target : inputs_) {
      const Tensor value = pick(pool_);
      if (value.type() == target.type()) add_update(target, value);
    }
  }

  Random& random_;
  bool differentiable_;
  int64_t largest_;
  Graph graph_;
  Index dynamic_;
  Tensors pool_;
  Tensors inputs_;
};

}  // namespace

Graph random_graph(Random& random, bool differentiable) {
  return Generator(random, differentiable).generate();
}

}  // namespace vitrail::testing
