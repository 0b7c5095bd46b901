#include <gtest/gtest.h>

#include <algorithm>

#include "graph/print.h"
#include "graph/tensor.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

/// Graphs of raw compute nodes that no operator would make: diagonals, gathers, masks and tuple folds over
/// two dynamic sizes. Integers wrap in any order, so the results are exact.
class Generator {
 public:
  explicit Generator(Random& random) : random_(random) {
    const Index n = graph_.add_symbol({"n", pick<int64_t>({1, 6, 40})});
    const Index m = graph_.add_symbol({"m", pick<int64_t>({0, 9, 33})});
    add_input(graph_, "sizes", {DType::u8, {n, m}});
    for (int count = 0; count < 3; ++count) {
      sizes_.push_back(
          pick<Index>({1, 2, 4, 7, 16, 18, 24, 37, 64, 70, 130, n, n, m, n + m, 2 * n, (n + 1) / 2}));
    }
  }

  Graph generate() {
    pool_.push_back(input({sizes_[0], sizes_[1]}));
    for (int count = 2 + below(7); count > 0; --count) add_node();
    add_output(pool_.back());
    for (int count = below(4); count > 0; --count) add_output(pick(pool_));
    return std::move(graph_);
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int count) { return below(count) == 0; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  Tensor input(const Shape& shape) {
    return add_input(
        graph_, "x",
        {pick<DType>({DType::i32, DType::i32, DType::i8, DType::u8, DType::i16, DType::boolean, DType::i64}),
         shape});
  }

  Index condition(const std::vector<int>& axes) {
    const Index i = Index::axis(pick(axes));
    const Index j = Index::axis(pick(axes));
    return pick<Index>({i - j, i - j + (below(20) - 10), below(20) - i, (i / 4) - (j % 7)});
  }

  /// Reads an earlier result or a new input, mostly with plain axes.
  Scalar read(const std::vector<int>& axes) {
    Shape own;
    for (const int axis : axes) own.push_back(extents_[axis]);
    const Tensor source = one_in(4) ? input(own) : pick<Tensor>({pool_.back(), pick(pool_)});
    Access access{source.id()};
    std::vector<Scalar> lookups;
    for (const Index& size : source.shape()) {
      std::vector<int> fitting;
      std::ranges::copy_if(axes, std::back_inserter(fitting),
                           [&](int axis) { return extents_[axis] == size; });
      const int axis = pick(axes);
      const Index i = Index::axis(axis);
      const Index j = Index::axis(pick(axes));
      if (!fitting.empty() && !one_in(10)) {
        access.indices.push_back(Index::axis(pick(fitting)));
      } else if (one_in(8)) {
        access.lookups.push_back(static_cast<int>(access.indices.size()));
        access.indices.push_back(j);
        lookups.push_back(add_input(graph_, "offsets", {DType::i8, {extents_[axis]}})(i));
      } else {
        const Index& index = access.indices.emplace_back(
            pick<Index>({size - 1 - i, i + j - 2, i / 3, i % 5, min(i, j + 1), (i - j) / 2}));
        access.valid.insert(access.valid.end(), {index, size - 1 - index});
      }
    }
    if (one_in(12)) access.valid.push_back(condition(axes));
    return Scalar::load(access, source.element(), lookups);
  }

  Scalar term(const std::vector<int>& axes, int rank) {
    std::vector<int> left = axes;
    std::vector<int> right = axes;
    const bool is_product = rank >= 2 && !one_in(3);
    if (is_product) {
      std::erase(left, rank - 1);
      std::erase(right, below(rank - 1));
    }
    const Op op = is_product ? Op::multiply : pick<Op>({Op::add, Op::subtract, Op::max});
    return cast(Scalar::apply(op, {read(left), read(right)}), DType::i32);
  }

  Combiner combiner() {
    const auto argument = [](int position) { return Scalar::argument(position, DType::i32); };
    const Combiner sum = Combiner::sum(DType::i32);
    const Combiner both{{sum.identity[0], Combiner::min(DType::i32).identity[0]},
                        {argument(0) + argument(2), minimum(argument(1), argument(3))}};
    return pick<Combiner>({sum, sum, sum, Combiner::max(DType::i32), both});
  }

  void add_node() {
    extents_ = one_in(3) ? Shape() : pool_.back().shape();
    for (int count = below(3); extents_.empty() || (count > 0 && extents_.size() < 4); --count)
      extents_.push_back(pick(sizes_));
    while (evaluate(product(extents_), {.symbols = std::vector<int64_t>{45, 33}}) > 40000)
      extents_.pop_back();
    if (one_in(2)) std::swap(extents_.front(), extents_.back());
    std::vector<int> axes;
    for (int axis = 0; axis < extents_.size(); ++axis) axes.push_back(axis);
    const int rank = std::max(0, static_cast<int>(axes.size()) - pick<int>({0, 0, 0, 1, 1, 2}));

    const Combiner folder = combiner();
    const Scalar mask = one_in(3) ? Scalar::inside(condition(axes)) : Scalar::constant(1, DType::boolean);
    std::vector<Scalar> terms;
    for (const Scalar& identity : folder.identity) terms.push_back(select(mask, term(axes, rank), identity));
    const Tensors results =
        fold(graph_, {extents_.begin(), extents_.begin() + rank}, {extents_.begin() + rank, extents_.end()},
             folder, [&](const Axes&, const Axes&) { return terms; });
    pool_.insert(pool_.end(), results.begin(), results.end());
  }

  Random& random_;
  Graph graph_;
  Shape sizes_;
  Shape extents_;  ///< Of the node that is being made.
  Tensors pool_;
};

TEST(RandomPrimitives, AgreeExactlyWithTheInterpreter) {
  const auto [first, count] = seed_range(150);
  for (int seed = first; seed < first + count && !HasFailure(); ++seed) {
    Random random(seed);
    const Graph graph = Generator(random).generate();
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + to_string(graph));
    const CompileOptions options = uncached({.threads = 1 + (seed % 3)});
    Program program(graph, seed % 4 == 0 ? options : with_tiny_caches(options));
    for (const std::vector<int64_t>& sizes : {graph.typical_sizes(), {seed % 45, seed % 19}, {0, 3}}) {
      expect_agreement(graph, program, random_arguments(random, graph, sizes), 0);
    }
  }
}

}  // namespace
}  // namespace vitrail::testing
