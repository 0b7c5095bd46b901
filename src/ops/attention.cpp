#include "ops/attention.h"

#include <limits>

#include "graph/bounds.h"
#include "graph/operator.h"
#include "graph/print.h"
#include "graph/rewrite.h"
#include "ops/contraction.h"
#include "ops/derivative.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

double lowest_of(DType type) {
  return type == DType::f64 ? std::numeric_limits<double>::lowest() : std::numeric_limits<float>::lowest();
}

std::string settings_text(const AttentionSettings& settings) {
  return fmt::format("causal {}, window {}, from {}, scale {}, score {}, {}, by {}", settings.causal,
                     settings.window,
                     settings.first_query_position ? to_string(*settings.first_query_position) : "default",
                     settings.scale ? fmt::format("{}", *settings.scale) : "default",
                     settings.score ? to_string(*settings.score) : "plain", name_of(settings.product_type),
                     settings.depth_block);
}

DType factor_type(const Tensor& queries, const AttentionSettings& settings) {
  if (settings.product_type != DType::f32) return settings.product_type;
  return queries.element() == DType::bf16 ? DType::bf16 : real_type(queries.element());
}

Tensors with_mask(Tensors operands, const Tensor& mask) {
  if (mask) operands.push_back(mask);
  return operands;
}

/// What the forward and backward passes share. The first three axes of their score tensors are always
/// the batch, the key head, and the query head within that key head's group.
class Problem {
 public:
  /// The operand at `mask_position`, if there is one, is the mask.
  Problem(const Tensors& operands, std::size_t mask_position, const AttentionSettings& settings)
      : factor(factor_type(operands[0], settings)),
        wide(real_type(factor)),
        queries(cast(operands[0], factor)),
        keys(cast(operands[1], factor)),
        values(cast(operands[2], factor)),
        mask_(mask_position < operands.size() ? operands[mask_position] : Tensor()),
        settings_(settings) {
    require_floats("the queries", operands[0]);
    if (queries.rank() != 4 || keys.rank() != 4 || values.rank() != 4 || queries.size(0) != keys.size(0) ||
        queries.size(3) != keys.size(3) || drop_last(keys.shape()) != drop_last(values.shape()) ||
        queries.size(2) % keys.size(2) != 0) {
      reject("attention cannot take queries {}, keys {} and values {}", to_string(queries.shape()),
             to_string(keys.shape()), to_string(values.shape()));
    }
    group = queries.size(2) / keys.size(2);
    heads = {queries.size(0), keys.size(2), group};
    require_broadcast("a mask", mask_, {queries.size(0), queries.size(2), queries.size(1), keys.size(1)});
  }

  /// The head axes followed by `rest`.
  static Axes with_heads(const Axes& i, std::initializer_list<Index> rest) {
    return join({i[0], i[1], i[2]}, rest);
  }

  /// Reads a tensor that is laid out as the queries are.
  Scalar query_side(const Tensor& x, const Axes& i, const Index& query, const Index& feature) const {
    return x(i[0], query, head(i), feature);
  }

  std::vector<Index> visible(const Index& query, const Index& key) const {
    std::vector<Index> conditions;
    if (settings_.causal) conditions.push_back(distance(query, key));
    if (settings_.window > 0) conditions.push_back(settings_.window - 1 - distance(query, key));
    return conditions;
  }

  /// The score before the mask, as a function of the raw product in argument 0.
  Scalar score_function(const Axes& i, const Index& query, const Index& key) const {
    const Scalar scale = settings_.scale ? Scalar(*settings_.scale) : 1 / sqrt(real(queries.size(3), wide));
    Scalar scaled = Scalar::argument(0, wide) * scale;
    if (!settings_.score) return scaled;
    return call(*settings_.score, std::vector{scaled, real(head(i)), real(distance(query, key))});
  }

  /// The softmax's input. The mask is read only where `valid` holds.
  Scalar score(const Scalar& raw, const Axes& i, const Index& query, const Index& key,
               const std::vector<Index>& valid = {}) const {
    Scalar plain = call(score_function(i, query, key), std::vector{raw});
    if (!mask_) return plain;
    const Scalar entry = mask_.at(broadcast_indices(mask_, {i[0], head(i), query, key}), valid);
    return mask_.element() == DType::boolean ? select(entry, plain, -infinity) : plain + cast(entry, wide);
  }

  DType factor;  ///< Of the products' operands.
  DType wide;    ///< Of everything else.
  Tensor queries;
  Tensor keys;
  Tensor values;
  Index group;
  Shape heads;

 private:
  Index head(const Axes& i) const { return (i[1] * group) + i[2]; }
  Index distance(const Index& query, const Index& key) const {
    return query + settings_.first_query_position.value_or(keys.size(1) - queries.size(1)) - key;
  }

  Tensor mask_;
  const AttentionSettings& settings_;
};

/// Small blocks let a causal mask skip more; large ones rescale the running sums less often.
Index key_block_size(const Index& keys, int64_t multiple) {
  if (!keys.is_constant()) return round_up(int64_t{64}, multiple);
  const int64_t count = std::max<int64_t>(keys.constant_part(), 1);
  const int64_t blocks = ceil_div(count, count < 1024 ? 64 : 128);
  return std::min(count, round_up(round_up(ceil_div(count, blocks), 16), multiple));
}

ProductKind kind_of(AttentionPart part) {
  const bool is_forward = part == AttentionPart::scores || part == AttentionPart::values;
  return {is_forward ? ProductRole::forward : ProductRole::input_gradient, part};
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

/// Takes the queries, keys and values, the attention's two results, the gradient of the first, and any mask.
class AttentionGradient : public Operator {
 public:
  explicit AttentionGradient(AttentionSettings settings) : settings_(std::move(settings)) {}

  std::string describe() const override {
    return fmt::format("attention_gradient{{{}}}", settings_text(settings_));
  }

  // Scores are [key, query] here, so that two of the three gradients read them along their rows.
  Tensors decompose(const Tensors& operands) const override {
    const Problem p(operands, 6, settings_);
    const DType type = p.factor;
    const Index& query_count = p.queries.size(1);
    const Tensor& output = operands[3];
    const Tensor log_sums = reshape(operands[4], join(p.heads, {query_count}));
    const Tensor g = cast(operands[5], type);
    if (g.shape() != with_entry(p.queries.shape(), 3, p.values.size(3)) || output.shape() != g.shape()) {
      reject("attention of {} cannot have the output {} and the gradient {}", to_string(p.queries.shape()),
             to_string(output.shape()), to_string(g.shape()));
    }
    Graph& graph = g.graph();
    const Shape pairs = join(p.heads, {p.keys.size(1), query_count});

    const auto pair_products = [&](AttentionPart part, const Tensor& by_key, const Tensor& by_query) {
      return contract(graph, kind_of(part), pairs, {by_key.size(3)}, [&](const Axes& i, const Axes& d) {
        return Factors{p.query_side(by_query, i, i[4], d[0]), by_key(i[0], i[3], i[1], d[0])};
      });
    };
    const auto masked = [&](const Axes& i, const Scalar& x) {
      return select(Scalar::inside(p.visible(i[4], i[3])), x, 0);
    };
    const Tensor offsets = sum_over(graph, log_sums.shape(), {g.size(3)}, [&](const Axes& i, const Axes& d) {
      return p.query_side(g, i, i[3], d[0]) * p.query_side(output, i, i[3], d[0]);
    });
    const Tensor raw = pair_products(AttentionPart::scores, p.keys, p.queries);
    const Tensor weight_gradients = pair_products(AttentionPart::probability_gradient, p.values, g);
    const Tensor weights = compute(graph, pairs, [&](const Axes& i) {
      const Scalar score = p.score(raw.at(i), i, i[4], i[3]);
      return masked(i, exp(score - log_sums.at(Problem::with_heads(i, {i[4]}))));
    });
    const Tensor raw_gradients = compute(graph, pairs, [&](const Axes& i) {
      const Scalar seed =
          weights.at(i) * (weight_gradients.at(i) - offsets.at(Problem::with_heads(i, {i[4]})));
      const Scalar gradient = derivatives(p.score_function(i, i[4], i[3]), 1, seed)[0];
      return cast(masked(i, call(gradient, std::vector{raw.at(i)})), type);
    });

    const auto key_gradient = [&](AttentionPart part, const Tensor& like, const Tensor& by_pair,
                                  const Tensor& by_query) {
      return contract(graph, kind_of(part), like.shape(), {p.group, query_count},
                      [&](const Axes& i, const Axes& r) {
                        const Axes head{i[0], i[2], r[0]};
                        const Scalar of_pair = by_pair.at(join(head, {i[1], r[1]}));
                        const Scalar of_query = p.query_side(by_query, head, r[1], i[3]);
                        return part == AttentionPart::value_gradient ? Factors{of_query, of_pair}
                                                                     : Factors{of_pair, of_query};
                      });
    };
    const Tensor d_values = key_gradient(AttentionPart::value_gradient, p.values, cast(weights, type), g);
    const Tensor d_keys = key_gradient(AttentionPart::key_gradient, p.keys, raw_gradients, p.queries);
    const Tensor d_queries = contract(graph, kind_of(AttentionPart::query_gradient),
                                      {p.heads[0], query_count, p.heads[1], p.group, p.queries.size(3)},
                                      {p.keys.size(1)}, [&](const Axes& i, const Axes& key) {
                                        return Factors{raw_gradients(i[0], i[2], i[3], key[0], i[1]),
                                                       p.keys(i[0], key[0], i[2], i[4])};
                                      });
    const auto rounded = [&](const Tensor& x) { return cast(cast(x, type), operands[0].element()); };
    return {reshape(rounded(d_queries), p.queries.shape()), rounded(d_keys), rounded(d_values)};
  }

  std::shared_ptr<const Operator> with_product_type(DType type) const override {
    auto copy = std::make_shared<AttentionGradient>(*this);
    copy->settings_.product_type = type;
    return copy;
  }

 private:
  AttentionSettings settings_;
};

/// Its results are the output, and the log of each softmax's sum for the gradient rule.
class Attention : public Operator {
 public:
  explicit Attention(AttentionSettings settings) : settings_(std::move(settings)) {}

  std::string describe() const override { return fmt::format("attention{{{}}}", settings_text(settings_)); }

  // Each block of keys has a softmax of its own, and a tuple reduction joins the blocks.
  Tensors decompose(const Tensors& operands) const override {
    const Problem p(operands, 3, settings_);
    const double lowest = lowest_of(p.wide);
    Graph& graph = p.queries.graph();
    const Index block = key_block_size(p.keys.size(1), settings_.depth_block);
    const Index block_count = ceil_div(p.keys.size(1), block);
    const Shape rows = join(p.heads, {p.queries.size(1)});
    const Shape row_blocks = join(rows, {block_count});
    const Index& features = p.values.size(3);

    const auto key_at = [&](const Index& which, const Index& offset) { return (which * block) + offset; };
    const auto exists = [&](const Index& key) { return p.keys.size(1) - 1 - key; };
    const auto key_side = [&](const Tensor& x, const Axes& i, const Index& offset, const Index& feature) {
      const Index key = key_at(i[4], offset);
      return x.at({i[0], key, i[1], feature}, {exists(key)});
    };
    const Tensor raw =
        contract(graph, kind_of(AttentionPart::scores), join(row_blocks, {block}), {p.keys.size(3)},
                 [&](const Axes& i, const Axes& d) {
                   return Factors{p.query_side(p.queries, i, i[3], d[0]), key_side(p.keys, i, i[5], d[0])};
                 });
    const Tensor scores = compute(graph, raw.shape(), [&](const Axes& i) {
      const Index key = key_at(i[4], i[5]);
      return select(Scalar::inside(join(p.visible(i[3], key), {exists(key)})),
                    p.score(raw.at(i), i, i[3], key, {exists(key)}), -infinity);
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
    const Tensor sums = contract(graph, kind_of(AttentionPart::values), join(row_blocks, {features}), {block},
                                 [&](const Axes& i, const Axes& offset) {
                                   return Factors{operand.at(join(drop_last(i), offset)),
                                                  key_side(p.values, i, offset[0], i[5])};
                                 });

    const Tensors joined = fold(
        graph, join(rows, {features}), {block_count}, running_softmax(p.wide),
        [&](const Axes& i, const Axes& which) {
          // Stating which blocks are wholly masked lets the compiler skip them.
          const std::vector<Interval> pair{{i[3], i[3]}, {key_at(which[0], 0), key_at(which[0], block - 1)}};
          std::vector<Index> seen;
          for (const Index& condition : p.visible(Index::axis(0), Index::axis(1)))
            seen.push_back(bounds(condition, pair).high);
          const Scalar live = Scalar::inside(seen);
          const Axes row_block = join(drop_last(i), which);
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

  Tensors gradient(const Backward& backward) const override {
    Tensors operands = backward.operands;
    operands.insert(operands.begin() + 3,
                    {backward.results[0], backward.results[1], backward.result_gradients[0]});
    return apply_operator(AttentionGradient(settings_), operands);
  }

  std::shared_ptr<const Operator> with_product_type(DType type) const override {
    auto copy = std::make_shared<Attention>(*this);
    copy->settings_.product_type = type;
    return copy;
  }

  std::shared_ptr<const Operator> with_depth_block(int64_t block) const override {
    auto copy = std::make_shared<Attention>(*this);
    copy->settings_.depth_block = block;
    return copy;
  }

 private:
  AttentionSettings settings_;
};

}  // namespace

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 const AttentionSettings& settings, const Tensor& mask) {
  return apply_operator(Attention(settings), with_mask({queries, keys, values}, mask))[0];
}

Attended attention_with_log_sums(const Tensor& queries, const Tensor& keys, const Tensor& values,
                                 const AttentionSettings& settings, const Tensor& mask) {
  const Tensors results = apply_operator(Attention(settings), with_mask({queries, keys, values}, mask));
  return {results[0], reshape(results[1], {queries.size(0), queries.size(2), queries.size(1)})};
}

AttentionGradients attention_gradients(const Tensor& gradient, const Tensor& queries, const Tensor& keys,
                                       const Tensor& values, const Attended& forward,
                                       const AttentionSettings& settings, const Tensor& mask) {
  const Tensors results =
      apply_operator(AttentionGradient(settings),
                     with_mask({queries, keys, values, forward.output, forward.log_sums, gradient}, mask));
  return {results[0], results[1], results[2]};
}

}  // namespace vitrail
