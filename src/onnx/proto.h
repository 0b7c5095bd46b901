#pragma once

#include <map>

#include "onnx/model.h"
#include "onnx/stored_tensor.h"

// The parts of ONNX's protobuf messages that give a model its meaning.

namespace vitrail::onnx {

struct GraphProto;

/// A single value is held as a list of one.
struct Attribute {
  std::string name;
  std::string reference;  ///< In a function, the name of the call's attribute that stands in for this one.
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string> strings;
  std::optional<StoredTensor> tensor;
  std::shared_ptr<const GraphProto> graph;
};

using Attributes = std::map<std::string, std::shared_ptr<const Attribute>, std::less<>>;
/// The version of each domain. The standard domain's name is empty.
using Opsets = std::map<std::string, int64_t>;

struct OperatorName {
  std::string domain;
  std::string type;
  std::string overload;

  auto operator<=>(const OperatorName&) const = default;
};

struct NodeProto {
  std::string name;
  OperatorName op;
  std::vector<std::string> inputs;  ///< An empty name is an absent value, here and in `outputs`.
  std::vector<std::string> outputs;
  Attributes attributes;
};

struct ValueInfo {
  Port port;
  std::string unsupported;  ///< Such as "sequence" or "complex64", if it is not a tensor of a known type.
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

struct FunctionProto {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes defaults;
  std::vector<NodeProto> nodes;
  Opsets opsets;
};

struct ModelProto {
  GraphProto graph;
  Opsets opsets;
  std::map<OperatorName, FunctionProto> functions;
};

/// Rejects bytes that are not a whole model.
ModelProto parse_model(std::span<const std::byte> file, ExternalData& external);

}  // namespace vitrail::onnx
