#include "ops/attention.h"

#include <cmath>
#include <limits>

#include "graph/print.h"
#include "onnx/operators/operands.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/rotary.h"
#include "ops/softmax.h"

// Tensors here are [batch, head, position, feature], unless they have rank 3: [batch, position, heads x
// features].

namespace vitrail::onnx {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Tensor swap_heads(const Tensor& x) { return transpose(x, {0, 2, 1, 3}); }

Tensor with_heads(const Call& call, const Tensor& x, std::string_view head_count) {
  if (floats(x).rank() == 4) return x;
  if (x.rank() != 3) reject("it takes tensors of rank 3 or 4, and was given {}", to_string(x.type()));
  const int64_t heads = positive(call, head_count);
  const Index features = divided(call, x.size(2), heads);
  return swap_heads(reshape(conform(call, x, 2, features * heads), {x.size(0), x.size(1), heads, features}));
}

/// Undoes `with_heads`, for a node whose input had this rank.
Tensor with_rank(const Tensor& x, int rank) {
  return rank == 4 ? x : reshape(swap_heads(x), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

struct Operands {
  Tensor queries;
  Tensor keys;
  Tensor values;
};

Operands conformed(const Call& call, const Tensor& queries, const Tensor& keys, const Tensor& values) {
  common_element({queries, keys});
  const Shape leading{queries.size(0), keys.size(1), keys.size(2)};
  const Index group = divided(call, queries.size(1), keys.size(1));
  return {conform(call, queries, 1, group * keys.size(1)),
          conform(call, keys, join(leading, {queries.size(3)})),
          conform(call, values, join(leading, {values.size(3)}))};
}

/// Each head of `shared` serves a group of the heads of `x`.
Tensor by_groups(const Tensor& x, const Tensor& shared, bool transposed) {
  const Tensor grouped =
      reshape(x, {x.size(0), shared.size(1), x.size(1) / shared.size(1), x.size(2), x.size(3)});
  const Tensor sums = matmul(grouped, unsqueezed(shared, 2), {.transpose_right = transposed});
  return reshape(sums, join(drop_last(x.shape()), {sums.size(-1)}));
}

double scale_of(const Call& call, const Tensor& queries) {
  return call.has("scale") ? call.real("scale", 0)
                           : 1 / std::sqrt(static_cast<double>(call.assume.fix(queries.size(3))));
}

/// Which keys each query of an Attention node sees.
struct Visibility {
  bool causal = false;
  int64_t behind = -1;  ///< How far a query sees, unless it is negative.
  int64_t ahead = -1;
  Index past;  ///< The number of keys before the first query.
  Tensor
      lengths;  ///< If present, each sequence's number of keys. The last query has the last key's position.
  Tensor mask;  ///< If present, booleans or a bias, which broadcast to the scores.

  /// Whether `AttentionSettings` and the mask can say all of it.
  bool is_simple() const { return !lengths && (ahead < 0 || causal); }

  /// What is added to the scores.
  Tensor bias(Graph& graph, Shape scores, DType type) const {
    if (!mask || mask.rank() < 3 || mask.size(-3) == 1) scores[1] = 1;
    return compute(graph, scores, [&](const Axes& i) {
      const Scalar key = Scalar::index(i[3]);
      const Scalar query =
          lengths ? lengths(i[0]) + Scalar::index(i[2] - scores[2]) : Scalar::index(i[2] + past);
      Scalar seen = lengths ? less(key, lengths(i[0])) : Scalar::constant(1, DType::boolean);
      if (causal || ahead >= 0) seen = both(seen, less_equal(key, query + Scalar::index(causal ? 0 : ahead)));
      if (behind >= 0) seen = both(seen, less_equal(query - Scalar::index(behind), key));
      const bool adds = mask && mask.element() != DType::boolean;
      if (mask && !adds) seen = both(seen, mask.broadcast_at(i));
      return select(seen, cast(adds ? mask.broadcast_at(i) : 0, type), -infinity);
    });
  }
};

/// A mask that is shorter than the keys hides the rest.
Tensor mask_for(const Call& call, const Shape& scores) {
  if (!call.has(3)) return {};
  Tensor mask = call.input(3);
  if (mask.element() != DType::boolean && !is_float(mask.element()))
    mask = cast(mask, call.input(0).element());
  if (mask.rank() > 0 && call.assume.example(mask.size(-1)) < call.assume.example(scores[3])) {
    call.assume.at_least(scores[3], mask.size(-1));
    const Scalar hidden = Scalar::constant(mask.element() == DType::boolean ? 0 : -infinity, mask.element());
    mask = concatenate(
        {mask, full(call.graph, join(drop_last(mask.shape()), {scores[3] - mask.size(-1)}), hidden)}, -1);
  } else if (mask.rank() > 0) {
    mask = conform(call, mask, -1, scores[3]);
  }
  return broadcastable(call, mask, scores);
}

Tensor after_past(const Call& call, int position, const Tensor& x) {
  if (!call.has(position)) return x;
  const Tensor past = call.input(position, 4);
  return concatenate({conform(call, past, {x.size(0), x.size(1), past.size(2), x.size(3)}), x}, 2);
}

Scalar capped(const Call& call, const Scalar& score) {
  const double cap = call.real("softcap", 0);
  return cap > 0 ? tanh(score / cap) * cap : score;
}

/// Never stores the scores.
Tensor streamed_attention(const Call& call, const Operands& x, const Visibility& visible,
                          const Shape& scores) {
  AttentionSettings settings;
  if (call.has("scale")) settings.scale = scale_of(call, x.queries);
  if (call.real("softcap", 0) > 0) settings.score = capped(call, ScoreArguments().score);
  if (visible.is_simple()) {
    settings.causal = visible.causal;
    settings.window = visible.behind + 1;
    settings.first_query_position = visible.past;
  }
  const Tensor mask = visible.is_simple()
                          ? visible.mask
                          : visible.bias(call.graph, scores, arithmetic_type(x.queries.element()));
  return swap_heads(
      attention(swap_heads(x.queries), swap_heads(x.keys), swap_heads(x.values), settings, mask));
}

/// The four stages of the scores that a node can ask for, each rounded as the standard says.
Tensors staged_scores(const Call& call, const Operands& x, const Visibility& visible, const Shape& scores) {
  const DType type = x.queries.element();
  const double scale = scale_of(call, x.queries);
  const auto scaled = [&](const Tensor& factor, double sign) {
    return map(call, factor, [&](const Scalar& y) {
      return y * Scalar::constant(std::copysign(std::sqrt(std::abs(scale)), sign), type);
    });
  };
  const Tensor raw = cast(by_groups(scaled(x.queries, scale), scaled(x.keys, 1), true), type);
  const Tensor limited = map(call, raw, [&](const Scalar& score) { return capped(call, score); });
  const Tensor biased = cast(limited + visible.bias(call.graph, scores, type), type);
  return {raw, limited, biased,
          cast(safe_softmax(cast(biased, call.element("softmax_precision", type))), type)};
}

Tensors attend(const Call& call) {
  if (call.has(4) != call.has(5) || (call.has(4) && call.has(6)))
    reject("it takes past keys and values together, and never with their lengths");
  const Operands x = conformed(call, with_heads(call, call.input(0), "q_num_heads"),
                               after_past(call, 4, with_heads(call, call.input(1), "kv_num_heads")),
                               after_past(call, 5, with_heads(call, call.input(2), "kv_num_heads")));
  const Shape scores = join(drop_last(x.queries.shape()), {x.keys.size(2)});
  const Visibility visible{.causal = call.flag("is_causal"),
                           .behind = std::max<int64_t>(call.integer("left_window_size", -1), -1),
                           .ahead = call.integer("right_window_size", -1),
                           .past = call.has(4) ? call.input(4).size(2) : 0,
                           .lengths = conform(call, call.optional_input(6), {scores[0]}),
                           .mask = mask_for(call, scores)};
  const int rank = call.input(0).rank();
  if (!call.wants(3))
    return {with_rank(streamed_attention(call, x, visible, scores), rank), x.keys, x.values};
  const Tensors stages = staged_scores(call, x, visible, scores);
  const Tensor output = cast(by_groups(stages.back(), x.values, false), x.queries.element());
  return {with_rank(output, rank), x.keys, x.values,
          stages[dimension(call.integer("qk_matmul_output_mode", 0), 4)]};
}

Tensor flexible_attention(const Call& call) {
  const Operands x = conformed(call, floats(call.input(0, 4)), call.input(1, 4), call.input(2, 4));
  const DType type = common_element({x.queries, x.values});
  const auto modified = [&](std::string_view body, const Tensor& scores) {
    if (!call.has_body(body)) return scores;
    const Tensors results = call.import_body(body, {scores});
    if (results.size() != 1) reject("its graph \"{}\" must have one output", body);
    return conform(call, results[0], scores.shape());
  };
  const Tensor scores = map(call, {by_groups(x.queries, x.keys, true)},
                            call.element("softmax_precision", arithmetic_type(type)),
                            [&](const Scalars& y) { return y[0] * scale_of(call, x.queries); });
  const Tensor weights = modified("prob_mod", softmax(modified("score_mod", scores)));
  return cast(by_groups(weights, cast(x.values, weights.element()), false), type);
}

Tensor rotate(const Call& call) {
  const Tensor x = with_heads(call, fixed_from(call, call.input(0), -1), "num_heads");
  const int64_t rotated = call.integer("rotary_embedding_dim", 0);
  const Index angles = divided(call, rotated == 0 ? x.size(3) : rotated, 2);
  const auto by_position = [&](int position) {
    Tensor table = conform(call, floats(call.input(position, call.has(3) ? 2 : 3)), -1, angles);
    if (call.has(3)) table = gather(table, call.input(3, 2), 0);
    return broadcastable(call, unsqueezed(table, 1), join(drop_last(x.shape()), {angles}));
  };
  return with_rank(rotary_embedding(x, by_position(1), by_position(2), call.flag("interleaved")),
                   call.input(0).rank());
}

}  // namespace

OperatorRows attention_rows() {
  return {
      {"Attention", 23, attend},
      {"RotaryEmbedding", 23, rotate},
      {"ai.onnx.preview.FlexAttention", 1, flexible_attention},
  };
}

}  // namespace vitrail::onnx
