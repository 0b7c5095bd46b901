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

/// Small blocks let a causal mask skip more; large ones rescale the running sums less often.
Index block_size(const Index& tokens, int64_t multiple) {
  if (!tokens.is_constant()) return round_up(int64_t{64}, multiple);
  const int64_t count = std::max<int64_t>(tokens.constant_part(), 1);
  const int64_t blocks = ceil_div(count, count < 1024 ? 64 : 128);
  return std::min(count, round_up(round_up(ceil_div(count, blocks), 16), multiple));
}

/// One token, as some axes give it.
struct Token {
  Index position;
  Index exists;    ///< Negative in the padding.
  Interval block;  ///< The positions of its block.
};

/// Tokens on one axis, or on two: the block, and the place in it.
class Tokens {
 public:
  explicit Tokens(Index count) : count_(std::move(count)), shape_{count_} {}
  Tokens(Index count, const Index& block)
      : count_(std::move(count)), shape_{ceil_div(count_, block), block} {}

  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  Axes axes_in(const Axes& i, int first) const { return take_first(drop_first(i, first), rank()); }
  Axes axes_of(const Index& position) const { return unravel(position, shape_); }

  /// Its axes begin at `i[first]`.
  Token at(const Axes& i, int first) const {
    if (rank() == 1) return {i[first], 0, {i[first], i[first]}};
    const Index start = i[first] * shape_[1];
    const Index position = start + i[first + 1];
    return {position, count_ - 1 - position, {start, start + shape_[1] - 1}};
  }

 private:
  Index count_;
  Shape shape_;
};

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
  Scalar query_side(const Tensor& x, const Axes& i, const Token& query, const Index& feature) const {
    return x.at({i[0], query.position, head(i), feature}, {query.exists});
  }

  static Scalar key_side(const Tensor& x, const Axes& i, const Token& key, const Index& feature) {
    return x.at({i[0], key.position, i[1], feature}, {key.exists});
  }

  Scalar sees(const Token& query, const Token& key) const {
    return Scalar::inside(join(visible(query.position, key.position), {query.exists, key.exists}));
  }

  /// False if their blocks are wholly masked. Stating that lets the compiler skip them.
  Scalar meets(const Token& query, const Token& key) const {
    std::vector<Index> conditions;
    for (const Index& condition : visible(Index::axis(0), Index::axis(1)))
      conditions.push_back(bounds(condition, std::vector{query.block, key.block}).high);
    return Scalar::inside(conditions);
  }

  /// The score before the mask, as a function of the raw product in argument 0.
  Scalar score_function(const Axes& i, const Index& query, const Index& key) const {
    const Scalar scale = settings_.scale ? Scalar(*settings_.scale) : 1 / sqrt(real(queries.size(3), wide));
    Scalar scaled = Scalar::argument(0, wide) * scale;
    if (!settings_.score) return scaled;
    return call(*settings_.score, std::vector{scaled, real(head(i)), real(distance(query, key))});
  }

  /// The softmax's input, where the query sees the key.
  Scalar score(const Scalar& raw, const Axes& i, const Token& query, const Token& key) const {
    Scalar plain = call(score_function(i, query.position, key.position), std::vector{raw});
    if (!mask_) return plain;
    const Scalar entry = mask_.at(broadcast_indices(mask_, {i[0], head(i), query.position, key.position}),
                                  {query.exists, key.exists});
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
  std::vector<Index> visible(const Index& query, const Index& key) const {
    std::vector<Index> conditions;
    if (settings_.causal) conditions.push_back(distance(query, key));
    if (settings_.window > 0) conditions.push_back(settings_.window - 1 - distance(query, key));
    return conditions;
  }
  Index distance(const Index& query, const Index& key) const {
    return query + settings_.first_query_position.value_or(keys.size(1) - queries.size(1)) - key;
  }

  Tensor mask_;
  const AttentionSettings& settings_;
};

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
    // Digital sums can be cut anywhere, so they leave that to the compiler.
    const auto tokens = [&](const Index& count) {
      const Index block = block_size(count, settings_.depth_block);
      return settings_.depth_block == 1 || block == count ? Tokens(count) : Tokens(count, block);
    };
    const Tokens keys = tokens(p.keys.size(1));
    const Tokens queries = tokens(query_count);
    const Shape pairs = join(join(p.heads, keys.shape()), queries.shape());
    const auto key_of = [&](const Axes& pair) { return keys.at(pair, 3); };
    const auto query_of = [&](const Axes& pair) { return queries.at(pair, 3 + keys.rank()); };
    const auto of_query = [&](const Tensor& x, const Axes& pair) {
      const Token query = query_of(pair);
      return x.at(Problem::with_heads(pair, {query.position}), {query.exists});
    };
    const auto is_live = [&](const Axes& pair) {
      return keys.rank() + queries.rank() < 4 ? Scalar(1) : p.meets(query_of(pair), key_of(pair));
    };

    const auto pair_products = [&](AttentionPart part, const Tensor& by_key, const Tensor& by_query) {
      return contract(graph, kind_of(part), pairs, {by_key.size(3)}, [&](const Axes& i, const Axes& d) {
        return Factors{p.query_side(by_query, i, query_of(i), d[0]),
                       Problem::key_side(by_key, i, key_of(i), d[0]), is_live(i)};
      });
    };
    const auto masked = [&](const Axes& i, const Scalar& x) {
      return select(p.sees(query_of(i), key_of(i)), x, 0);
    };
    const Tensor offsets = sum_over(graph, log_sums.shape(), {g.size(3)}, [&](const Axes& i, const Axes& d) {
      const Token query = Tokens(query_count).at(i, 3);
      return p.query_side(g, i, query, d[0]) * p.query_side(output, i, query, d[0]);
    });
    const Tensor raw = pair_products(AttentionPart::scores, p.keys, p.queries);
    const Tensor weight_gradients = pair_products(AttentionPart::probability_gradient, p.values, g);
    const Tensor weights = compute(graph, pairs, [&](const Axes& i) {
      return masked(i, exp(p.score(raw.at(i), i, query_of(i), key_of(i)) - of_query(log_sums, i)));
    });
    const Tensor raw_gradients = compute(graph, pairs, [&](const Axes& i) {
      const Scalar seed = weights.at(i) * (weight_gradients.at(i) - of_query(offsets, i));
      const Scalar gradient =
          derivatives(p.score_function(i, query_of(i).position, key_of(i).position), 1, seed)[0];
      return cast(masked(i, call(gradient, std::vector{raw.at(i)})), type);
    });

    // Each sum is [batch, its tokens' axes, the rest], and is then read by position.
    const auto by_position = [&](const Tensor& sums, const Tokens& own, const Index& count) {
      const Shape rest = drop_first(sums.shape(), 1 + own.rank());
      return compute(graph, join({sums.size(0), count}, rest),
                     [&](const Axes& i) { return sums.at(spliced(i, 1, own.axes_of(i[1]))); });
    };
    const auto key_gradient = [&](AttentionPart part, const Tensor& by_pair, const Tensor& by_query) {
      const Shape shape = join(join({p.heads[0]}, keys.shape()), {p.heads[1], by_query.size(3)});
      const auto factors = [&](const Axes& i, const Axes& r) {
        const Axes pair = join(join({i[0], i[1 + keys.rank()], r[0]}, keys.axes_in(i, 1)), drop_first(r));
        Factors both{by_pair.at(pair), p.query_side(by_query, pair, query_of(pair), i.back()), is_live(pair)};
        if (part == AttentionPart::value_gradient) std::swap(both.input, both.weight);
        return both;
      };
      return by_position(contract(graph, kind_of(part), shape, join({p.group}, queries.shape()), factors),
                         keys, p.keys.size(1));
    };
    const Tensor d_values = key_gradient(AttentionPart::value_gradient, cast(weights, type), g);
    const Tensor d_keys = key_gradient(AttentionPart::key_gradient, raw_gradients, p.queries);
    const Tensor query_sums =
        contract(graph, kind_of(AttentionPart::query_gradient),
                 join(join({p.heads[0]}, queries.shape()), {p.heads[1], p.group, p.queries.size(3)}),
                 keys.shape(), [&](const Axes& i, const Axes& key) {
                   const Axes head{i[0], i[1 + queries.rank()], i[2 + queries.rank()]};
                   const Axes pair = join(join(head, key), queries.axes_in(i, 1));
                   return Factors{raw_gradients.at(pair),
                                  Problem::key_side(p.keys, pair, key_of(pair), i.back()), is_live(pair)};
                 });
    const Tensor d_queries = by_position(query_sums, queries, query_count);
    const auto rounded = [&](const Tensor& x) { return cast(cast(x, type), operands[0].element()); };
    return {reshape(rounded(d_queries), p.queries.shape()), rounded(d_keys), rounded(d_values)};
  }

  std::shared_ptr<const Operator> with_product_type(DType type) const override {
    auto copy = std::make_shared<AttentionGradient>(*this);
    copy->settings_.product_type = type;
    return copy;
  }

  std::shared_ptr<const Operator> with_depth_block(int64_t block) const override {
    auto copy = std::make_shared<AttentionGradient>(*this);
    copy->settings_.depth_block = block;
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
    const Tokens keys(p.keys.size(1), block_size(p.keys.size(1), settings_.depth_block));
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

    const Tensors joined = fold(graph, join(rows, {features}), {block_count}, running_softmax(p.wide),
                                [&](const Axes& i, const Axes& which) {
                                  const Axes row_block = join(drop_last(i), which);
                                  const Scalar live = is_live(row_block);
                                  return std::vector{select(live, peak(row_block), lowest),
                                                     select(live, totals.at(row_block), 0),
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
