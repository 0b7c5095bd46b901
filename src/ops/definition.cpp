#include "ops/definition.h"

#include <fmt/core.h>

namespace vitrail {
namespace {

class Defined : public Operator {
 public:
  Defined(std::string description, std::vector<bool> present, Decomposition decomposition,
          GradientRule gradient)
      : description_(std::move(description)),
        present_(std::move(present)),
        decomposition_(std::move(decomposition)),
        gradient_(std::move(gradient)) {}

  std::string describe() const override { return description_; }

  Tensors decompose(const Tensors& operands) const override { return decomposition_(with_gaps(operands)); }

  Tensors gradient(const Backward& backward) const override {
    Tensors all = gradient_({with_gaps(backward.operands), backward.results, backward.result_gradients,
                             with_gaps(backward.wanted)});
    all.resize(present_.size());
    Tensors gradients;
    for (std::size_t position = 0; position < all.size(); ++position) {
      if (present_[position]) gradients.push_back(all[position]);
    }
    return gradients;
  }

 private:
  template <class T>
  std::vector<T> with_gaps(const std::vector<T>& given) const {
    std::vector<T> all;
    auto next = given.begin();
    for (const bool present : present_) all.push_back(present ? *next++ : T{});
    return all;
  }

  std::string description_;
  std::vector<bool> present_;
  Decomposition decomposition_;
  GradientRule gradient_;
};

}  // namespace

Tensors apply_definition(std::string description, const Tensors& operands, Decomposition decomposition,
                         GradientRule gradient) {
  std::vector<bool> present;
  Tensors given;
  for (const Tensor& operand : operands) {
    if (operand) {
      given.push_back(operand);
    } else {
      description += fmt::format(" without {}", present.size());
    }
    present.push_back(static_cast<bool>(operand));
  }
  return apply_operator(
      Defined(std::move(description), std::move(present), std::move(decomposition), std::move(gradient)),
      given);
}

Tensor apply_linear(std::string description, const Tensor& x, std::function<Tensor(const Tensor&)> function,
                    std::function<Tensor(const Tensor&, const TensorType&)> transposed) {
  return apply_definition(
      std::move(description), {x},
      [function = std::move(function)](const Tensors& operands) { return Tensors{function(operands[0])}; },
      [transposed = std::move(transposed)](const Backward& backward) {
        return Tensors{transposed(backward.result_gradients[0], backward.operands[0].type())};
      })[0];
}

}  // namespace vitrail
