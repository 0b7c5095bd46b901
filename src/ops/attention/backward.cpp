#include "graph/print.h"
#include "graph/rewrite.h"
#include "ops/attention/problem.h"
#include "ops/derivative.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail::attention_parts {
namespace {

/// Recomputed scores, and what follows from them and the output's gradient. Tensors are
/// [heads, key, query], so that two of the three gradients read them along their rows.
class Pairs {
 public:
  Pairs(const Problem& problem, const Tensor& gradient, const Tensor& log_sums, Tokens keys, Tokens queries,
        bool is_preview = false)
      : p_(problem),
        g_(gradient),
        keys_(std::move(keys)),
        queries_(std::move(queries)),
        shape_(join(join(p_.heads, keys_.shape()), queries_.shape())),
        raw_(products(AttentionPart::scores, p_.keys, p_.queries, is_preview)),
        slopes_(products(AttentionPart::probability_gradient, p_.values, g_, is_preview)),
        weights_(each([&](const Axes& i) { return weight(i, log_sums); })) {}

  /// For each query, the sum of its weights, and of those times their gradients.
  std::pair<Tensor, Tensor> sums_over_keys() const {
    const auto sum = [&](const Element& term) {
      return sum_over(g_.graph(), join(p_.heads, queries_.shape()), keys_.shape(),
                      [&](const Axes& i, const Axes& key) {
                        const Axes pair = join(join(take_first(i, 3), key), drop_first(i, 3));
                        return select(is_live(pair), term(pair), 0);
                      });
    };
    return {sum([&](const Axes& pair) { return weights_.at(pair); }),
            sum([&](const Axes& pair) { return weights_.at(pair) * slopes_.at(pair); })};
  }

  /// Of the queries, keys and values. `offsets` has each query's mean of its weights' gradients. `factors`,
  /// if present, multiply its weights.
  Tensors gradients(const Tensor& offsets, const Tensor& factors = {}) const {
    const Tensor weights =
        factors ? each([&](const Axes& i) { return weights_.at(i) * of_query(factors, i); }) : weights_;
    const Tensor of_scores = each(
        [&](const Axes& i) {
          const Scalar seed = weights.at(i) * (slopes_.at(i) - of_query(offsets, i));
          const Scalar function = p_.score_function(i, query_of(i).position, key_of(i).position);
          return call(derivatives(function, 1, seed)[0], std::vector{raw_.at(i)});
        },
        p_.factor);
    const Tensor of_values = sum_over_queries(AttentionPart::value_gradient, cast(weights, p_.factor), g_);
    const Tensor of_keys = sum_over_queries(AttentionPart::key_gradient, of_scores, p_.queries);
    return {query_gradient(of_scores), of_keys, of_values};
  }

 private:
  Token key_of(const Axes& pair) const { return keys_.at(pair, 3); }
  Token query_of(const Axes& pair) const { return queries_.at(pair, 3 + keys_.rank()); }
  Scalar is_live(const Axes& pair) const {
    return keys_.rank() == 1 ? 1 : p_.meets(query_of(pair), key_of(pair));
  }

  Scalar of_query(const Tensor& x, const Axes& pair) const {
    const Token query = query_of(pair);
    return x.at(join(take_first(pair, 3), {query.position}), {query.exists});
  }

  Scalar weight(const Axes& pair, const Tensor& log_sums) const {
    // With other noise than the forward pass had, a score may lie far above its log sum.
    constexpr double largest_exponent = 40;
    const Scalar exponent =
        p_.score(raw_.at(pair), pair, query_of(pair), key_of(pair)) - of_query(log_sums, pair);
    return exp(p_.is_analog() ? minimum(exponent, largest_exponent) : exponent);
  }

  /// Zero where the query does not see the key.
  Tensor each(const Element& element, std::optional<DType> type = {}) const {
    return compute(g_.graph(), shape_, [&](const Axes& i) {
      return cast(select(p_.sees(query_of(i), key_of(i)), element(i), 0), type.value_or(p_.wide));
    });
  }

  Tensor products(AttentionPart part, const Tensor& by_key, const Tensor& by_query, bool is_preview) const {
    ProductKind kind = kind_of(part);
    kind.is_preview = is_preview;
    return contract(g_.graph(), kind, shape_, {by_key.size(3)}, [&](const Axes& i, const Axes& d) {
      return Factors{p_.query_side(by_query, i, query_of(i), d[0]),
                     Problem::key_side(by_key, i, key_of(i), d[0]), is_live(i)};
    });
  }

  /// `sums` is [batch, the tokens' axes, the rest].
  static Tensor by_position(const Tensor& sums, const Tokens& tokens) {
    const Shape shape = join({sums.size(0), tokens.count()}, drop_first(sums.shape(), 1 + tokens.rank()));
    return compute(sums.graph(), shape,
                   [&](const Axes& i) { return sums.at(spliced(i, 1, tokens.axes_of(i[1]))); });
  }

  Tensor sum_over_queries(AttentionPart part, const Tensor& by_pair, const Tensor& by_query) const {
    const auto factors = [&](const Axes& i, const Axes& r) {
      const Axes pair = join(join({i[0], i[1 + keys_.rank()], r[0]}, keys_.axes_in(i, 1)), drop_first(r));
      Factors both{by_pair.at(pair), p_.query_side(by_query, pair, query_of(pair), i.back()),
                   queries_.rank() == 1 ? 1 : is_live(pair)};
      if (part == AttentionPart::value_gradient) std::swap(both.input, both.weight);
      return both;
    };
    const Shape shape = join(join({p_.heads[0]}, keys_.shape()), {p_.heads[1], by_query.size(3)});
    return by_position(
        contract(g_.graph(), kind_of(part), shape, join({p_.group}, queries_.shape()), factors), keys_);
  }

  Tensor query_gradient(const Tensor& of_scores) const {
    const auto factors = [&](const Axes& i, const Axes& key) {
      const Axes head{i[0], i[1 + queries_.rank()], i[2 + queries_.rank()]};
      const Axes pair = join(join(head, key), queries_.axes_in(i, 1));
      return Factors{of_scores.at(pair), Problem::key_side(p_.keys, pair, key_of(pair), i.back()),
                     is_live(pair)};
    };
    const Shape shape =
        join(join({p_.heads[0]}, queries_.shape()), {p_.heads[1], p_.group, p_.queries.size(3)});
    const Tensor sums =
        contract(g_.graph(), kind_of(AttentionPart::query_gradient), shape, keys_.shape(), factors);
    return reshape(by_position(sums, queries_), p_.queries.shape());
  }

  const Problem& p_;
  Tensor g_;
  Tokens keys_;
  Tokens queries_;
  Shape shape_;
  Tensor raw_;
  Tensor slopes_;  ///< The weights' gradients.
  Tensor weights_;
};

Tensors digital_gradients(const Problem& p, const Tensor& g, const Tensor& output, const Tensor& log_sums) {
  const Tokens queries(p.queries.size(1));
  const Tensor offsets =
      sum_over(g.graph(), log_sums.shape(), {g.size(3)}, [&](const Axes& i, const Axes& d) {
        return p.query_side(g, i, queries.at(i, 3), d[0]) * p.query_side(output, i, queries.at(i, 3), d[0]);
      });
  return Pairs(p, g, log_sums, Tokens(p.keys.size(1)), queries).gradients(offsets);
}

/// The output times its gradient will not do for the offsets here. The two share the output's noise, so their
/// product is biased, every score grows, and training diverges. So the offsets come from the pairs
/// themselves.
Tensors analog_gradients(const Problem& p, const Tensor& g, const Tensor& log_sums, int64_t depth_block) {
  const auto in_blocks = [&](const Index& count) {
    const Index block = Tokens::block_size(count, depth_block);
    return block == count ? Tokens(count) : Tokens(count, block);
  };
  const Tokens keys = in_blocks(p.keys.size(1));
  const Tokens queries = in_blocks(p.queries.size(1));
  // With several blocks, a pass of its own costs less than keeping all the pairs.
  const bool previews = queries.rank() > 1;
  const Pairs first(p, g, log_sums, keys, Tokens(queries.count()), previews);
  const std::pair<Tensor, Tensor> sums = first.sums_over_keys();
  // A chip may not repeat the forward pass's scores, so the weights are normalised again.
  const Tensor factors =
      elementwise(sums.first, [](const Scalar& total) { return select(less(total, 1e-18), 0, 1 / total); });
  const Tensor offsets = sums.second * factors;
  return (previews ? Pairs(p, g, log_sums, keys, queries) : first).gradients(offsets, factors);
}

}  // namespace

Tensors backward_pass(const Tensors& operands, const AttentionSettings& settings) {
  const Problem p(operands, 6, settings);
  const Tensor& output = operands[3];
  const Tensor log_sums = reshape(operands[4], join(p.heads, {p.queries.size(1)}));
  const Tensor g = cast(operands[5], p.factor);
  if (g.shape() != with_entry(p.queries.shape(), 3, p.values.size(3)) || output.shape() != g.shape()) {
    reject("attention of {} cannot have the output {} and the gradient {}", to_string(p.queries.shape()),
           to_string(output.shape()), to_string(g.shape()));
  }
  Tensors gradients = p.is_analog() ? analog_gradients(p, g, log_sums, settings.depth_block)
                                    : digital_gradients(p, g, output, log_sums);
  for (Tensor& gradient : gradients) gradient = cast(cast(gradient, p.factor), operands[0].element());
  return gradients;
}

}  // namespace vitrail::attention_parts
