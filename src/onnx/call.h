#pragma once

#include <algorithm>

#include "onnx/flat_graph.h"
#include "onnx/folder.h"
#include "ops/elementwise.h"
#include "support/error.h"

namespace vitrail::onnx {

class Call;

/// What the nodes of one import share.
struct Session {
  Graph& graph;
  Assumptions& assume;
  Folder& folder;
  std::unordered_map<ValueId, Call>& producers;  ///< The node that made each value.
  /// Imports a graph that an attribute holds, and returns its outputs.
  std::function<Tensors(const Body& body, const Tensors& arguments)> import_body;
};

/// One node, as its operator's rule sees it. Whatever is missing, or has the wrong form, is rejected.
class Call {
 public:
  Call(const FlatNode& node, Tensors inputs, const Session& session, int version)
      : graph(session.graph),
        assume(session.assume),
        opset(version),
        node_(node),
        inputs_(std::move(inputs)),
        session_(session) {}

  bool has(int position) const { return position < inputs_.size() && inputs_[position]; }
  Tensor input(int position) const;
  /// An input of this rank.
  Tensor input(int position, int rank) const;
  Tensor optional_input(int position) const { return has(position) ? inputs_[position] : Tensor(); }
  /// All of them, and at least one.
  Tensors inputs() const;
  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool wants(int output) const { return output < output_count() && node_.outputs[output] != absent; }

  // The elements of an input, which must be known at import; see `Folder::require`.
  const std::vector<Scalar>& elements(int position) const;
  Shape sizes(int position) const;
  Index size(int position) const;
  /// Sizes that a tensor can have.
  Shape shape(int position) const;
  std::vector<int64_t> integers(int position) const;
  int64_t integer(int position) const { return assume.fix(size(position)); }
  std::vector<double> reals(int position) const;
  double real(int position) const;
  /// Null unless the elements are known at no cost; see `Folder::find`.
  const KnownTensor* known(const Tensor& value) const { return session_.folder.find(value); }

  /// The one number that a value holds, if that is known at no cost.
  std::optional<Scalar> constant(const Tensor& value) const;
  /// The node that gave a value, if it is of this operator. Otherwise null.
  const Call* producer(const Tensor& value, std::string_view op) const;

  // Attributes. Integers fit 32 bits, and an absent list is empty.
  bool has(std::string_view name) const { return node_.attributes.contains(name); }
  const Attribute& attribute(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback) const {
    return has(name) ? integer(name) : fallback;
  }
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  std::vector<int64_t> integers(std::string_view name) const;
  double real(std::string_view name, double fallback) const;
  std::string text(std::string_view name) const;
  /// An element type. The number 0 counts as absent.
  DType element(std::string_view name, std::optional<DType> fallback = {}) const;
  /// The meaning of a string. The first is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> meanings) const {
    const std::string word = has(name) ? text(name) : std::string(meanings.begin()->first);
    const auto found = std::ranges::find(meanings, word, &std::pair<std::string_view, T>::first);
    if (found == meanings.end()) reject(R"(its attribute "{}" cannot be "{}")", name, word);
    return found->second;
  }

  /// A list that was the attribute `name`, and is the input at `position` from opset `since`. Empty if
  /// absent.
  std::vector<int64_t> list(std::string_view name, int position, int since) const;

  /// This node's attributes with other inputs, for the rule of another operator in opset `version`.
  Call with_inputs(Tensors inputs, int version) const {
    return {node_, std::move(inputs), session_, version};
  }

  bool has_body(std::string_view name) const;
  Tensors import_body(std::string_view name, const Tensors& arguments = {}) const;

  Graph& graph;
  Assumptions& assume;
  const int opset;

 private:
  const FlatNode& node_;
  Tensors inputs_;
  const Session& session_;
};

/// Rejects a shape that no tensor can have, at the example's sizes.
void check_shape(const Shape& shape, const Assumptions& assume);

}  // namespace vitrail::onnx
