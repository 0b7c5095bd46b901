#pragma once

#include <array>

#include "testing/agreement.h"

namespace vitrail::testing {

inline constexpr std::array all_types{DType::f64, DType::f32, DType::f16,    DType::bf16, DType::i64,
                                      DType::i32, DType::i16, DType::i8,     DType::u64,  DType::u32,
                                      DType::u16, DType::u8,  DType::boolean};

/// A list of these values.
HostTensor tensor_of(DType type, const std::vector<double>& values);

/// Each target that this computer runs, uncached.
std::vector<CompileOptions> runnable_targets();

std::vector<HostTensor> run(const Graph& graph, const std::vector<HostTensor>& arguments,
                            const CompileOptions& options = uncached());

}  // namespace vitrail::testing
