#include "data/corpus.h"

#include "data/batch.h"
#include "storage/scratch.h"

namespace vitrail {
namespace {

using testing::ElementsAre;

std::string contents(Corpus corpus) {
  std::vector<std::int32_t> tokens(corpus.size());
  corpus.read(0, tokens);
  return {tokens.begin(), tokens.end()};
}

TEST(Corpus, PathsKeepTheirOrderAndFoldersAreSorted) {
  const Scratch scratch;
  scratch.write("books/b.txt", "3");
  scratch.write("books/a/z.txt", "2");
  scratch.write("books/c.txt", "");
  scratch.write("books/d.txt", "4");
  EXPECT_EQ(contents(Corpus({scratch.write("z.txt", "1"), scratch / "books"})), "1234");
}

TEST(Corpus, AFolderLeavesOutHiddenFilesAndSkippedFolders) {
  const Scratch scratch;
  scratch.write("text", "kept");
  scratch.write(".DS_Store", "x");
  scratch.write(".git/HEAD", "x");
  scratch.write("run/metrics.jsonl", "x");
  const auto is_skipped = [](const Path& folder) { return folder.filename() == "run"; };
  EXPECT_EQ(contents(Corpus({scratch.root()}, is_skipped)), "kept");
}

TEST(Corpus, MissingAndEmptyPathsAreNamed) {
  const Scratch scratch;
  const Path good = scratch.write("good", "text");
  scratch.write("hollow/nothing", "");
  EXPECT_THAT([&] { Corpus({good, scratch / "absent"}); }, rejects("absent: No such file"));
  EXPECT_THAT([&] { Corpus({good, scratch / "hollow/nothing"}); }, rejects("nothing is empty"));
  EXPECT_THAT([&] { Corpus({good, scratch / "hollow"}); }, rejects("hollow is empty"));
}

TEST(Corpus, HoldsMoreFilesThanAProcessMayMap) {
  const Scratch scratch;
  const std::vector<std::string> paths(70000, scratch.write("file", "x"));
  EXPECT_EQ(contents(Corpus(paths)), std::string(paths.size(), 'x'));
}

TEST(Corpus, TheFingerprintDependsOnEveryTokenAndNothingElse) {
  const Scratch scratch;
  std::string text(3'000'000, 'a');
  const Digest whole = Corpus({scratch.write("whole", text)}).fingerprint();
  EXPECT_EQ(
      Corpus({scratch.write("head", text.substr(0, 7)), scratch.write("tail", text.substr(7))}).fingerprint(),
      whole);
  for (const std::size_t position : {0, 1'500'000, 2'999'999}) {
    text[position] = 'b';
    EXPECT_NE(Corpus({scratch.write("changed", text)}).fingerprint(), whole) << position;
    text[position] = 'a';
  }
}

TEST(Corpus, AByteOutsideTheVocabularyIsLocated) {
  const Scratch scratch;
  const Corpus corpus({scratch.write("first", "plain"), scratch.write("second", "caf\xc3\xa9")});
  EXPECT_NO_THROW(corpus.check_vocabulary(196));
  EXPECT_THAT([&] { corpus.check_vocabulary(195); }, rejects("second has the byte 195 at offset 3"));
}

TEST(Batch, TargetsFollowTokensAndPaddingHasNone) {
  const Scratch scratch;
  Corpus corpus({scratch.write("a", "\x01\x02"), scratch.write("b", "\x03\xff\x05")});
  const Batch batch(3, 3);
  EXPECT_EQ(batch.fill(0, corpus, {0, 4}), 3);
  EXPECT_EQ(batch.fill(1, corpus, {3, 2}), 1);
  EXPECT_EQ(batch.fill(2, corpus, {}), 0);
  const auto elements = [](const HostTensor& tensor) {
    return std::vector(tensor.elements<std::int32_t>().begin(), tensor.elements<std::int32_t>().end());
  };
  EXPECT_THAT(elements(batch.tokens), ElementsAre(1, 2, 3, 255, 0, 0, 0, 0, 0));
  EXPECT_THAT(elements(batch.targets), ElementsAre(2, 3, 255, 5, -1, -1, -1, -1, -1));
}

}  // namespace
}  // namespace vitrail
