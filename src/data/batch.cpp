#include "data/batch.h"

#include <algorithm>

namespace vitrail {

Batch::Batch(int64_t sequences, int64_t context)
    : tokens(DType::i32, {sequences, context}), targets(DType::i32, {sequences, context}) {}

int64_t Batch::fill(int64_t row, Corpus& corpus, TokenRange window) const {
  const int64_t context = tokens.shape()[1];
  const int64_t count = std::max<int64_t>(window.size - 1, 0);
  const auto fill_row = [&](const HostTensor& tensor, int64_t start, std::int32_t padding) {
    const auto elements = tensor.elements<std::int32_t>().subspan(row * context, context);
    corpus.read(start, elements.first(count));
    std::ranges::fill(elements.subspan(count), padding);
  };
  fill_row(tokens, window.start, 0);
  fill_row(targets, window.start + 1, no_target);
  return count;
}

}  // namespace vitrail
