#include "storage/files.h"

#include <sys/stat.h>

#include <system_error>

#include "storage/scratch.h"

namespace vitrail {
namespace {

using testing::ElementsAre;

TEST(Files, ReplacingLeavesOnlyTheNewContents) {
  const Scratch scratch;
  const Path path = scratch.write("file", "the old, longer contents");
  replace_file(path, "new");
  EXPECT_EQ(read_file(path), "new");
  EXPECT_THAT(scratch.names(), ElementsAre("file"));
}

TEST(Files, AReaderKeepsTheContentsThatItOpened) {
  const Scratch scratch;
  const auto mapping = InputFile(scratch.write("file", "old")).map();
  replace_file(scratch / "file", "new");
  EXPECT_EQ(std::string_view(reinterpret_cast<const char*>(mapping.get()), 3), "old");
}

TEST(Files, DigestsAgreeAcrossChunks) {
  const Scratch scratch;
  std::string contents;
  for (int number = 0; number < 200000; ++number) contents += std::to_string(number);
  EXPECT_EQ(replace_file(scratch / "file", contents), Digest::of(contents));
  EXPECT_EQ(digest_file(scratch / "file"), Digest::of(contents));
}

TEST(Files, AFailedReplacementNamesTheFileAndCleansUp) {
  const Scratch scratch;
  scratch.write("taken/inside", "kept");
  EXPECT_THAT([&] { replace_file(scratch / "taken", "new"); },
              testing::ThrowsMessage<std::system_error>(testing::HasSubstr("taken")));
  EXPECT_THAT(scratch.names(), ElementsAre("taken"));
}

TEST(Files, OnlyRegularFilesAreRead) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { read_file(scratch / "pipe"); }, rejects("not a regular file"));
  EXPECT_THAT([&] { read_file(scratch.root()); }, rejects("not a regular file"));
  EXPECT_THAT([&] { read_file(scratch / "absent"); }, rejects("absent: No such file"));
}

TEST(Files, RemovingTakesAnInterruptedReplacementToo) {
  const Scratch scratch;
  scratch.write(".file.partial", "half");
  scratch.write("other", "");
  remove_file(scratch / "file");
  EXPECT_THAT(scratch.names(), ElementsAre("other"));
}

TEST(Files, DirectoriesAreMadeWithTheirParents) {
  const Scratch scratch;
  make_directory(scratch / "a/b/c/");
  make_directory(scratch / "a/b/c");
  EXPECT_THAT(scratch.names("a/b"), ElementsAre("c"));
  EXPECT_THROW(make_directory(scratch.write("file", "") / "below"), std::system_error);
}

TEST(Files, AppendingStartsAfterTheKeptBytes) {
  const Scratch scratch;
  AppendFile(scratch.write("log", "keep drop"), 5).append("more");
  EXPECT_EQ(read_file(scratch / "log"), "keep more");
}

TEST(Files, ALockHasOneHolderAtATime) {
  const Scratch scratch;
  auto lock = try_lock(scratch / "lock");
  ASSERT_TRUE(lock);
  EXPECT_FALSE(try_lock(scratch / "lock"));
  lock.reset();
  EXPECT_TRUE(try_lock(scratch / "lock"));
}

}  // namespace
}  // namespace vitrail
