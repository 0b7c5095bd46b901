#include "onnx/proto.h"

#include "onnx/wire.h"
#include "support/error.h"

namespace vitrail::onnx {
namespace {

constexpr int deepest_graph = 32;

std::string read_domain(Message& message) {
  std::string domain = read_text(message);
  return domain == "ai.onnx" ? "" : domain;
}

void parse_opset(Message message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): domain = read_domain(message); break;
      case varint(2): version = message.get_int64(); break;
      default: message.skip();
    }
  }
  opsets[domain] = version;
}

Dimension parse_dimension(Message message) {
  Dimension dimension;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(1): dimension.size = message.get_int64(); break;
      case delimited(2): dimension.name = read_text(message); break;
      default: message.skip();
    }
  }
  // Some exporters write an unknown size in these ways.
  if (dimension.size.value_or(0) < 0) dimension.size.reset();
  if (dimension.name == "?" || dimension.name == "None" || dimension.name == "-1") dimension.name.clear();
  return dimension;
}

void parse_tensor_type(Message message, ValueInfo& info) {
  while (message.next()) {
    if (message.tag_and_type() == varint(1)) {
      const int64_t code = message.get_int64();
      info.port.element = element_type(code);
      if (!info.port.element && code != 0) info.unsupported = element_type_name(code);
    } else if (message.tag_and_type() == delimited(2)) {
      info.port.shape.emplace();
      for (Message shape = message.get_message(); shape.next(1, protozero::pbf_wire_type::length_delimited);)
        info.port.shape->push_back(parse_dimension(shape.get_message()));
    } else {
      message.skip();
    }
  }
}

void parse_type(Message message, ValueInfo& info) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): parse_tensor_type(message.get_message(), info); continue;
      case delimited(4): info.unsupported = "sequence"; break;
      case delimited(5): info.unsupported = "map"; break;
      case delimited(7): info.unsupported = "opaque"; break;
      case delimited(8): info.unsupported = "sparse_tensor"; break;
      case delimited(9): info.unsupported = "optional"; break;
      default: break;
    }
    message.skip();
  }
}

ValueInfo parse_value_info(Message message) {
  ValueInfo info;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): info.port.name = read_text(message); break;
      case delimited(2): parse_type(message.get_message(), info); break;
      default: message.skip();
    }
  }
  return info;
}

/// Writers that follow proto3 leave out a value that is zero or empty, and give only its type.
void supply_default(Attribute& attribute, int64_t type) {
  if (type == 1 && attribute.reals.empty()) attribute.reals = {0};
  if (type == 2 && attribute.integers.empty()) attribute.integers = {0};
  if (type == 3 && attribute.strings.empty()) attribute.strings = {""};
}

/// Reads the messages that hold tensors or graphs.
class Parser {
 public:
  explicit Parser(ExternalData& external) : external_(external) {}

  ModelProto model(Message message) {
    ModelProto model;
    bool has_graph = false;
    while (message.next()) {
      has_graph = has_graph || message.tag_and_type() == delimited(7);
      switch (message.tag_and_type()) {
        case delimited(7): model.graph = graph(message.get_message(), 0); break;
        case delimited(8): parse_opset(message.get_message(), model.opsets); break;
        case delimited(25): add_function(message.get_message(), model); break;
        default: message.skip();
      }
    }
    if (!has_graph) reject("it is not an ONNX model, or it is truncated: it has no graph");
    if (model.opsets.empty()) reject("the model is truncated or malformed: it names no opset");
    return model;
  }

 private:
  GraphProto graph(Message message, int depth) {
    if (depth > deepest_graph) reject("graphs are nested more than {} deep", deepest_graph);
    GraphProto graph;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1): graph.nodes.push_back(node(message.get_message(), depth)); break;
        case delimited(5): graph.initializers.push_back(parse_tensor(read_bytes(message), external_)); break;
        case delimited(15):
          graph.initializers.push_back(parse_sparse_tensor(read_bytes(message), external_));
          break;
        case delimited(11): graph.inputs.push_back(parse_value_info(message.get_message())); break;
        case delimited(12): graph.outputs.push_back(parse_value_info(message.get_message())); break;
        default: message.skip();
      }
    }
    return graph;
  }

  NodeProto node(Message message, int depth) {
    NodeProto node;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1): node.inputs.push_back(read_text(message)); break;
        case delimited(2): node.outputs.push_back(read_text(message)); break;
        case delimited(3): node.name = read_text(message); break;
        case delimited(4): node.op.type = read_text(message); break;
        case delimited(5): add_attribute(message.get_message(), depth, node.attributes); break;
        case delimited(7): node.op.domain = read_domain(message); break;
        case delimited(8): node.op.overload = read_text(message); break;
        default: message.skip();
      }
    }
    return node;
  }

  void add_attribute(Message message, int depth, Attributes& attributes) {
    const auto attribute = std::make_shared<Attribute>();
    int64_t type = 0;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1): attribute->name = read_text(message); break;
        case fixed32(2):
        case fixed32(7): attribute->reals.push_back(message.get_float()); break;
        case delimited(7):
          for (const float value : message.get_packed_float()) attribute->reals.push_back(value);
          break;
        case varint(3):
        case varint(8):
        case delimited(8): read_integers(message, attribute->integers); break;
        case delimited(4):
        case delimited(9): attribute->strings.push_back(read_text(message)); break;
        case delimited(5): attribute->tensor = parse_tensor(read_bytes(message), external_); break;
        case delimited(22): attribute->tensor = parse_sparse_tensor(read_bytes(message), external_); break;
        case delimited(6):
          attribute->graph = std::make_shared<GraphProto>(graph(message.get_message(), depth + 1));
          break;
        case varint(20): type = message.get_int64(); break;
        case delimited(21): attribute->reference = read_text(message); break;
        default: message.skip();
      }
    }
    supply_default(*attribute, type);
    attributes[attribute->name] = attribute;
  }

  void add_function(Message message, ModelProto& model) {
    OperatorName name;
    FunctionProto function;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1): name.type = read_text(message); break;
        case delimited(4): function.inputs.push_back(read_text(message)); break;
        case delimited(5): function.outputs.push_back(read_text(message)); break;
        case delimited(7): function.nodes.push_back(node(message.get_message(), 0)); break;
        case delimited(9): parse_opset(message.get_message(), function.opsets); break;
        case delimited(10): name.domain = read_domain(message); break;
        case delimited(11): add_attribute(message.get_message(), 0, function.defaults); break;
        case delimited(13): name.overload = read_text(message); break;
        default: message.skip();
      }
    }
    if (!model.functions.emplace(name, std::move(function)).second)
      reject("the function \"{}\" is defined twice", name.type);
  }

  ExternalData& external_;
};

}  // namespace

ModelProto parse_model(std::span<const std::byte> file, ExternalData& external) {
  try {
    return Parser(external).model({reinterpret_cast<const char*>(file.data()), file.size()});
  } catch (const protozero::end_of_buffer_exception&) {
    reject("it is not an ONNX model, or it is truncated: a field runs past the end");
  } catch (const protozero::exception& error) {
    reject("it is not an ONNX model, or it is malformed: {}", error.what());
  }
}

}  // namespace vitrail::onnx
