#include <limits>

#include "ops/attention/problem.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace vitrail::attention_parts {
namespace {

double lowest_of(DType type) {
  return type == DType::f64 ? std::numeric_limits<double>::lowest() : std::numeric_limits<float>::lowest();
}

/// Folds (maximum score, sum of weights, weighted sum of values), each relative to its own maximum.
Combiner running_softmax(DType type) {
  std::vector<Scalar> x;
  for (int position = 0; position < 6; ++position) x.push_back(Scalar::argument(position, type));
  const Scalar first_leads = less(x[3], x[0]);
  const Scalar decay = exp(-abs(x[0] - x[3]));
  const Scalar first = select(first_leads, 1, decay);
  const Scalar second = select(first_leads, decay, 1);
  return {
      {Scalar::constant(lowest_of(type), type), Scalar::constant(0, type), Scalar::constant(0, type)},
      {select(first_leads, x[0], x[3]), (x[1] * first) + (x[4] * second), (x[2] * first) + (x[5] * second)}};
}

}  // namespace

// Each block of keys has a softmax of its own, and a tuple reduction joins the blocks.
Tensors forward_pass(const Tensors& operands, const AttentionSettings& settings) {
  const Problem p(operands, 3, settings);
  const double lowest = lowest_of(p.wide);
  Graph& graph = p.queries.graph();
  const Tokens keys(p.keys.size(1), Tokens::block_size(p.keys.size(1), settings.depth_block));
  const Index& block_count = keys.shape()[0];
  const Index& block = keys.shape()[1];
  const Shape rows = join(p.heads, {p.queries.size(1)});
  const Shape row_blocks = join(rows, {block_count});
  const Index& features = p.values.size(3);

  const auto query_of = [&](const Axes& i) { return Tokens(p.queries.size(1)).at(i, 3); };
  const auto key_of = [&](const Axes& i, const Index& offset) { return keys.at({i[4], offset}, 0); };
  const auto is_live = [&](const Axes& row_block) {
    return p.meets(query_of(row_block), key_of(row_block, 0));
  };
  const Tensor raw =
      contract(graph, kind_of(AttentionPart::scores), join(row_blocks, {block}), {p.keys.size(3)},
               [&](const Axes& i, const Axes& d) {
                 return Factors{p.query_side(p.queries, i, query_of(i), d[0]),
                                Problem::key_side(p.keys, i, key_of(i, i[5]), d[0]), is_live(i)};
               });
  const Tensor scores = compute(graph, raw.shape(), [&](const Axes& i) {
    const Token key = key_of(i, i[5]);
    return select(p.sees(query_of(i), key), p.score(raw.at(i), i, query_of(i), key), -infinity);
  });
  const Tensor peaks = max_over(graph, row_blocks, {block}, [&](const Axes& i, const Axes& offset) {
    return scores.at(join(i, offset));
  });
  // A finite floor keeps a block that is wholly masked from turning into NaN.
  const auto peak = [&](const Axes& row_block) { return maximum(peaks.at(row_block), lowest); };
  const Tensor weights =
      compute(graph, raw.shape(), [&](const Axes& i) { return exp(scores.at(i) - peak(drop_last(i))); });
  const Tensor totals = sum_over(graph, row_blocks, {block}, [&](const Axes& i, const Axes& offset) {
    return weights.at(join(i, offset));
  });
  const Tensor operand = cast(weights, p.factor);
  const Tensor sums =
      contract(graph, kind_of(AttentionPart::values), join(row_blocks, {features}), {block},
               [&](const Axes& i, const Axes& offset) {
                 return Factors{operand.at(join(drop_last(i), offset)),
                                Problem::key_side(p.values, i, key_of(i, offset[0]), i[5]), is_live(i)};
               });

  const Tensors joined =
      fold(graph, join(rows, {features}), {block_count}, running_softmax(p.wide),
           [&](const Axes& i, const Axes& which) {
             const Axes row_block = join(drop_last(i), which);
             const Scalar live = is_live(row_block);
             return std::vector{select(live, peak(row_block), lowest), select(live, totals.at(row_block), 0),
                                select(live, sums.at(join(row_block, {i[4]})), 0)};
           });
  const Tensor output =
      compute(graph, {p.heads[0], p.queries.size(1), p.heads[1], p.group, features}, [&](const Axes& i) {
        const Scalar total = joined[1](i[0], i[2], i[3], i[1], 0);
        return cast(joined[2](i[0], i[2], i[3], i[1], i[4]) * select(equal(total, 0), 0, 1 / total),
                    p.factor);
      });
  const Tensor log_sums = compute(graph, rows, [&](const Axes& i) {
    const Scalar total = joined[1].at(join(i, {0}));
    return select(equal(total, 0), 0, joined[0].at(join(i, {0})) + log(total));
  });
  return {reshape(cast(output, operands[0].element()), join(drop_last(p.queries.shape()), {features})),
          log_sums};
}

}  // namespace vitrail::attention_parts
