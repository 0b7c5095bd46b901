#include "ops/attention/problem.h"

#include "graph/print.h"
#include "graph/rewrite.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "support/error.h"

namespace vitrail::attention_parts {
namespace {

DType factor_type(const Tensor& queries, const AttentionSettings& settings) {
  if (settings.product_type != DType::f32) return settings.product_type;
  return queries.element() == DType::bf16 ? DType::bf16 : real_type(queries.element());
}

}  // namespace

Problem::Problem(const Tensors& operands, std::size_t mask_position, const AttentionSettings& settings)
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

Scalar Problem::query_side(const Tensor& x, const Axes& i, const Token& query, const Index& feature) const {
  return x.at({i[0], query.position, head(i), feature}, {query.exists});
}

Scalar Problem::key_side(const Tensor& x, const Axes& i, const Token& key, const Index& feature) {
  return x.at({i[0], key.position, i[1], feature}, {key.exists});
}

Scalar Problem::sees(const Token& query, const Token& key) const {
  return Scalar::inside(join(visible(query.position, key.position), {query.exists, key.exists}));
}

Scalar Problem::meets(const Token& query, const Token& key) const {
  std::vector<Index> conditions;
  for (const Index& condition : visible(Index::axis(0), Index::axis(1)))
    conditions.push_back(bounds(condition, std::vector{query.block, key.block}).high);
  return Scalar::inside(conditions);
}

Scalar Problem::score_function(const Axes& i, const Index& query, const Index& key) const {
  const Scalar scale = settings_.scale ? Scalar(*settings_.scale) : 1 / sqrt(real(queries.size(3), wide));
  Scalar scaled = Scalar::argument(0, wide) * scale;
  if (!settings_.score) return scaled;
  return call(*settings_.score, std::vector{scaled, real(head(i)), real(distance(query, key))});
}

Scalar Problem::score(const Scalar& raw, const Axes& i, const Token& query, const Token& key) const {
  Scalar plain = call(score_function(i, query.position, key.position), std::vector{raw});
  if (!mask_) return plain;
  const Scalar entry = mask_.at(broadcast_indices(mask_, {i[0], head(i), query.position, key.position}),
                                {query.exists, key.exists});
  return mask_.element() == DType::boolean ? select(entry, plain, -infinity) : plain + cast(entry, wide);
}

std::vector<Index> Problem::visible(const Index& query, const Index& key) const {
  std::vector<Index> conditions;
  if (settings_.causal) conditions.push_back(distance(query, key));
  if (settings_.window > 0) conditions.push_back(settings_.window - 1 - distance(query, key));
  return conditions;
}

Index Problem::distance(const Index& query, const Index& key) const {
  return query + settings_.first_query_position.value_or(keys.size(1) - queries.size(1)) - key;
}

ProductKind kind_of(AttentionPart part) {
  const bool is_forward = part == AttentionPart::scores || part == AttentionPart::values;
  return {is_forward ? ProductRole::forward : ProductRole::input_gradient, part};
}

}  // namespace vitrail::attention_parts
