#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/scalar.h"
#include "support/host_tensor.h"

namespace vitrail {

/// Masks of axes are 64 bits wide, and a kernel joins the axes of several nodes.
inline constexpr int max_axes = 16;
inline constexpr int max_symbols = 64;

struct TensorType {
  DType element = DType::f32;
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

int64_t byte_count(const TensorType& type, std::span<const int64_t> sizes);

/// An associative, commutative way to fold tuples of n elements. `combine` reads the tuple so far as the
/// arguments 0 to n - 1, and the next one as the arguments n to 2n - 1.
struct Combiner {
  std::vector<Scalar> identity;
  std::vector<Scalar> combine;

  /// For `add`, `multiply`, `min` or `max`.
  static Combiner of(Op op, DType type);
  static Combiner sum(DType type);
  static Combiner max(DType type);
  static Combiner min(DType type);
  bool is_sum() const;
};

/// A tensor from outside. A constant is an input that brings its data.
struct Input {
  std::string name;
  TensorType type;
  std::optional<HostTensor> constant;
};

/// A storage order that suits a matrix product. It concerns the last dimensions, and changes no value.
struct Packing {
  /// 0 for a left operand: [row, depth], with each row padded to whole groups. Otherwise a right operand,
  /// [depth, column], is stored as [column / panel, depth / group, column % panel, depth % group].
  int panel = 0;
  int group = 1;
  int depth_rank = 1;  ///< A right operand's depth may be several dimensions. Groups run along the last.
};

/// Result r at each point of the parallel axes is `terms[r]`, folded over the reduction axes if there are
/// any.
struct Compute {
  Shape extents;  ///< The parallel axes, then the reduction axes.
  int rank = 0;   ///< The number of parallel axes.
  std::vector<Scalar> terms;
  std::optional<Combiner> combiner;  ///< Present exactly when there are reduction axes.
  std::optional<Packing> packing;    ///< The compiler sets it on the copies that stage a product's operands.
};

/// A copy of `base` in which `updates[i, ...]` is combined into row `rows[i]`, for each i in turn. Rows
/// outside `base` are dropped.
struct Scatter {
  ValueId base = -1;
  ValueId rows = -1;
  ValueId updates = -1;
  std::optional<Op> combine = Op::add;  ///< A binary operation. Without one, an update replaces the row.
};

/// Element i along `dim` is the elements up to i, combined in order by a binary operation.
struct Scan {
  ValueId operand = -1;
  int dim = 0;
  Op combine = Op::add;
};

/// The positions of the `count` smallest of the i64 `keys` along the last dimension, smallest first. Equal
/// keys keep their order. `count` is at most that dimension's size.
struct Sort {
  ValueId keys = -1;
  Index count;
};

/// Hands whole tensors to the host, which computes the result. It is one task, and is never folded or merged
/// with an equal node. A program makes its calls one at a time, and in the same order in each run.
struct External {
  ValueId handler = -1;  ///< A u64 scalar, from `ExternalHandler::handler`.
  std::vector<ValueId> operands;
  TensorType result;
};

class Operator;

/// An operator of the library, which lowering replaces with primitives.
struct Composite {
  std::shared_ptr<const Operator> op;
  std::vector<ValueId> operands;
};

using Operation = std::variant<Input, Compute, Scatter, Scan, Sort, External, Composite>;

struct Node {
  Operation operation;
  std::vector<ValueId> results;
  std::string label;  ///< The part of the model that it comes from.
};

struct Symbol {
  std::string name;
  int64_t typical = 256;  ///< Tiles are chosen for this size. Every size works.
};

struct Output {
  ValueId value = -1;
  /// The position of an input that receives this value, as an optimiser's updates do; then it is not
  /// returned.
  std::optional<int> overwrites;
  /// If not empty, the value is one boolean and is not returned. Where it is true, the run fails with this
  /// text.
  std::string failure;
};

/// Tensor IR in static single assignment form. Nodes are only appended, so their order is topological.
class Graph {
 public:
  Index add_symbol(Symbol symbol);
  void set_typical(int symbol, int64_t size) { symbols_.at(symbol).typical = size; }
  /// Infers the results' types and simplifies index maps. Returns the results.
  const std::vector<ValueId>& add(Operation operation);
  void add_output(Output output) { outputs_.push_back(std::move(output)); }
  void set_outputs(std::vector<Output> outputs) { outputs_ = std::move(outputs); }
  /// Labels the nodes that are added from now on.
  void set_label(std::string label) { label_ = std::move(label); }

  const std::vector<Symbol>& symbols() const { return symbols_; }
  const std::deque<Node>& nodes() const { return nodes_; }
  const std::vector<ValueId>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  const std::string& label() const { return label_; }

  int value_count() const { return static_cast<int>(values_.size()); }
  const TensorType& type(ValueId value) const { return values_.at(value).type; }
  int producer_index(ValueId value) const { return values_.at(value).node; }
  const Node& producer(ValueId value) const { return nodes_[producer_index(value)]; }
  const Input& input(int position) const { return std::get<Input>(producer(inputs_.at(position)).operation); }
  std::vector<int64_t> typical_sizes() const;
  /// A graph with the same symbols and no nodes.
  Graph empty_like() const;

 private:
  struct ValueInfo {
    TensorType type;
    int node = 0;
  };
  std::vector<TensorType> result_types(const Operation& operation) const;

  std::vector<Symbol> symbols_;
  std::deque<Node> nodes_;
  std::deque<ValueInfo> values_;
  std::vector<ValueId> inputs_;
  std::vector<Output> outputs_;
  std::string label_;
};

/// The values that an operation reads, each once.
std::vector<ValueId> operands_of(const Operation& operation);

/// The same operation on other values.
Operation rename_operands(Operation operation, const std::function<ValueId(ValueId)>& renamed);

/// Equal for operations that compute the same thing from the same values.
Digest digest_of(const Operation& operation);

/// Equal for graphs that compile to the same plan. The data of constants is left out.
Digest digest_of(const Graph& graph);

/// The element definition of a value that a compute node yields without reducing.
std::optional<Scalar> elementwise_definition(const Graph& graph, ValueId value);

}  // namespace vitrail
