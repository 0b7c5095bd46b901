#pragma once

#include "onnx/proto.h"

namespace vitrail::onnx {

/// Names a value, uniquely in the whole model.
using Slot = int;
inline constexpr Slot absent = -1;

struct FlatNode;
struct OperatorRow;

struct Body {
  std::string name;  ///< Of the attribute that holds it.
  std::vector<Slot> inputs;
  std::vector<FlatNode> nodes;  ///< Each comes after those whose results it reads.
  std::vector<Slot> outputs;
};

struct FlatNode {
  std::string name;  ///< Never empty. Inside a function, it starts with the name of the call.
  const OperatorRow* op = nullptr;
  int opset = 0;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  Attributes attributes;  ///< Those that are graphs are in `bodies` instead.
  std::vector<Body> bodies;
};

/// Such as `node "conv1" (Conv)`.
std::string describe(const FlatNode& node);

/// A model with its functions inlined, its names resolved and its nodes in order.
struct FlatGraph {
  Body body;
  int slot_count = 0;
  std::map<Slot, StoredTensor> initializers;
  std::map<std::string, Slot> input_slots;
  std::vector<Port> inputs;
  std::vector<Port> defaulted_inputs;
  std::vector<Port> outputs;
};

/// Rejects undefined and twice-defined names, cycles and recursion, and lists all that is unsupported.
FlatGraph flatten(const ModelProto& model);

/// Puts each node after those that it reads from, and otherwise keeps their order. Names the nodes of a
/// cycle.
void sort_nodes(std::vector<FlatNode>& nodes);

}  // namespace vitrail::onnx
