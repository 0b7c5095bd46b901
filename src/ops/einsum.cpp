#include "ops/einsum.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "ops/contraction.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// One character for each dimension. Those of an ellipsis count down to '0', which sorts before the letters.
using Labels = std::string;

bool contains(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

/// Each of `labels` that satisfies `wanted`, once.
Labels distinct(const Labels& labels, const std::function<bool(char)>& wanted) {
  Labels found;
  for (const char label : labels) {
    if (!contains(found, label) && wanted(label)) found += label;
  }
  return found;
}

using Sizes = std::map<char, Index>;

Sizes sizes_of(const std::vector<Labels>& labels, const Tensors& operands) {
  Sizes sizes;
  for (std::size_t which = 0; which < operands.size(); ++which) {
    for (int dim = 0; dim < operands[which].rank(); ++dim) {
      Index& size = sizes.try_emplace(labels[which][dim], 1).first->second;
      const Index& own = operands[which].size(dim);
      if (size == 1) size = own;
      if (own != 1 && own != size)
        reject("einsum gives one label the sizes {} and {}", to_string(size), to_string(own));
    }
  }
  return sizes;
}

Shape shape_of(const Labels& labels, const Sizes& sizes) {
  Shape shape;
  for (const char label : labels) shape.push_back(sizes.at(label));
  return shape;
}

/// Multiplies its operands, and sums over the labels that the result lacks.
class LabelledSum : public Operator {
 public:
  LabelledSum(std::vector<Labels> operands, Labels result)
      : operands_(std::move(operands)), result_(std::move(result)) {}

  std::string describe() const override {
    return fmt::format("einsum{{{}{} -> {}, {}}}", operands_[0],
                       operands_.size() > 1 ? ", " + operands_[1] : "", result_, name_of(product_type_));
  }

  Tensors decompose(const Tensors& operands) const override {
    const Sizes sizes = sizes_of(operands_, operands);
    const Labels summed =
        distinct(operands_.front() + operands_.back(), [&](char label) { return !contains(result_, label); });
    const auto factor = [&](std::size_t which) {
      Axes indices;
      for (const char label : operands_[which])
        indices.push_back(Index::axis(static_cast<int>((result_ + summed).find(label))));
      return as_factor(operands[which], product_type_).broadcast_at(indices);
    };
    Graph& graph = operands[0].graph();
    const Shape shape = shape_of(result_, sizes);
    const Shape reduced = shape_of(summed, sizes);
    if (operands.size() == 2 && !summed.empty())
      return {contract(graph, {}, shape, reduced,
                       [&](const Axes&, const Axes&) { return Factors{factor(0), factor(1)}; })};
    const auto term = [&](const Axes&, const Axes&) {
      return operands.size() == 1 ? factor(0) : factor(0) * factor(1);
    };
    return {sum_over(graph, shape, reduced, term)};
  }

  std::shared_ptr<const Operator> with_product_type(DType type) const override {
    if (operands_.size() == 1) return nullptr;
    auto copy = std::make_shared<LabelledSum>(*this);
    copy->product_type_ = type;
    return copy;
  }

 private:
  std::vector<Labels> operands_;
  Labels result_;
  DType product_type_ = DType::f32;
};

struct Equation {
  std::vector<Labels> operands;
  Labels result;
};

/// Writes an ellipsis out as `rank` labels.
Labels expand(std::string term, std::string_view equation, int rank) {
  const std::size_t dots = term.find("...");
  if (dots != Labels::npos) term.erase(dots, 3);
  if (!std::ranges::all_of(term, [](unsigned char label) { return std::isalpha(label) != 0; }))
    reject("\"{}\" is no einsum equation", equation);
  for (int dim = 0; dots != Labels::npos && dim < rank; ++dim)
    term.insert(dots, 1, static_cast<char>('0' + dim));
  return term;
}

Equation parse(std::string_view equation, const Tensors& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  std::vector<std::string> terms(1);
  for (const char character : text.substr(0, arrow)) {
    if (character == ',') {
      terms.emplace_back();
    } else {
      terms.back() += character;
    }
  }
  if (terms.size() != operands.size())
    reject("einsum \"{}\" cannot take {} operands", equation, operands.size());

  Equation parsed;
  Labels all;
  int broadcast_rank = 0;
  for (std::size_t which = 0; which < terms.size(); ++which) {
    const int rank = operands[which].rank();
    const int unnamed = rank - static_cast<int>(expand(terms[which], equation, 0).size());
    parsed.operands.push_back(expand(terms[which], equation, unnamed));
    if (parsed.operands.back().size() != rank || rank > max_axes)
      reject("operand {} of einsum \"{}\" cannot have {} dimensions", which, equation, rank);
    broadcast_rank = std::max(broadcast_rank, unnamed);
    all += parsed.operands.back();
  }
  Labels single =
      distinct(all, [&](char label) { return label >= 'A' && std::ranges::count(all, label) == 1; });
  std::ranges::sort(single);
  parsed.result =
      expand(arrow == Labels::npos ? "..." + single : text.substr(arrow + 2), equation, broadcast_rank);
  if (distinct(parsed.result, [&](char label) { return contains(all, label); }) != parsed.result)
    reject("the result of einsum \"{}\" has a label twice, or one that no operand has", equation);
  return parsed;
}

/// The labels of two operands, which may be the same, that the result or another operand needs.
Labels still_needed(const Equation& equation, std::size_t first, std::size_t second) {
  Labels others = equation.result;
  for (std::size_t which = 0; which < equation.operands.size(); ++which) {
    if (which != first && which != second) others += equation.operands[which];
  }
  return distinct(equation.operands[first] + equation.operands[second],
                  [&](char label) { return contains(others, label); });
}

std::pair<std::size_t, std::size_t> smallest_pair(const Equation& equation, const Tensors& operands) {
  const Sizes sizes = sizes_of(equation.operands, operands);
  const std::vector<int64_t> typical = operands[0].graph().typical_sizes();
  std::pair<std::size_t, std::size_t> best{0, 1};
  double least = infinity;
  for (std::size_t second = 1; second < operands.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      double elements = 1;
      for (const char label : still_needed(equation, first, second))
        elements *= static_cast<double>(evaluate(sizes.at(label), {.symbols = typical}));
      if (elements < least) best = {first, second};
      least = std::min(least, elements);
    }
  }
  return best;
}

}  // namespace

Tensor einsum(std::string_view equation, const Tensors& operands) {
  constexpr std::size_t max_operands = 64;
  if (operands.size() > max_operands) reject("einsum takes at most {} operands", max_operands);
  Equation rest = parse(equation, operands);
  Tensors values = operands;
  // What one operand can sum alone, it sums before any product.
  for (std::size_t which = 0; which < values.size(); ++which) {
    const Labels kept = values.size() == 1 ? rest.result : still_needed(rest, which, which);
    if (kept == rest.operands[which]) continue;
    values[which] = apply_operator(LabelledSum({rest.operands[which]}, kept), {values[which]})[0];
    rest.operands[which] = kept;
  }
  while (values.size() > 1) {
    const auto [first, second] = smallest_pair(rest, values);
    const Labels kept = values.size() == 2 ? rest.result : still_needed(rest, first, second);
    values[first] = apply_operator(LabelledSum({rest.operands[first], rest.operands[second]}, kept),
                                   {values[first], values[second]})[0];
    rest.operands[first] = kept;
    values.erase(values.begin() + second);
    rest.operands.erase(rest.operands.begin() + second);
  }
  return cast(values[0], operands[0].element());
}

}  // namespace vitrail
