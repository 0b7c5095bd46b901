#pragma once

#include "graph/signature.h"
#include "onnx/import.h"

namespace vitrail::onnx {

/// The inputs of a graph for arguments like the examples. Rejects examples that the ports do not take.
Signature signature_for(std::span<const Port> ports, std::span<const HostTensor> examples, Sizes sizes);

/// Empty if a port has a dynamic dimension.
std::optional<Signature> declared_signature(std::span<const Port> ports);

/// The signature without the symbols that the guards make equal to a constant or to each other. Empty if
/// there are none.
std::optional<Signature> with_fewer_symbols(const Signature& signature, const Guards& guards);

}  // namespace vitrail::onnx
