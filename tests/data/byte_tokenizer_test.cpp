#include "data/byte_tokenizer.h"

#include "storage/scratch.h"

namespace vitrail {
namespace {

using testing::ElementsAre;

std::vector<std::string> pieces(std::string_view bytes) {
  ByteDecoder decoder;
  std::vector<std::string> found;
  for (const std::int32_t token : encode_bytes(bytes)) found.push_back(decoder.push(token));
  found.push_back(decoder.flush());
  std::erase(found, "");
  return found;
}

TEST(ByteTokenizer, IdsAreUnsignedBytes) { EXPECT_THAT(encode_bytes("aé"), ElementsAre(97, 195, 169)); }

TEST(ByteTokenizer, PiecesNeverSplitACharacter) {
  EXPECT_THAT(pieces("a光é\"🙂"), ElementsAre("a", "光", "é\"", "🙂"));
  EXPECT_THAT(pieces({"\0", 1}), ElementsAre(std::string(1, '\0')));
}

TEST(ByteTokenizer, BrokenCharactersAreReplaced) {
  EXPECT_THAT(pieces("\x80z\xe5\x85"), ElementsAre("\ufffdz", "\ufffd"));
}

TEST(ByteTokenizer, OtherTokenizersAreRejected) {
  const Scratch scratch;
  const auto checking = [&] { check_byte_tokenizer(scratch.root()); };
  EXPECT_NO_THROW(checking());
  scratch.write("vocab.json", "{}");
  EXPECT_THAT(checking, rejects("a tokenizer of its own"));
  write_byte_tokenizer(scratch.root(), 64);
  EXPECT_NO_THROW(checking());
  scratch.write("tokenizer.json", R"({"model": {"type": "BPE", "vocab": {"!": 0}, "merges": []}})");
  EXPECT_THAT(checking, rejects("a tokenizer of its own"));
}

}  // namespace
}  // namespace vitrail
