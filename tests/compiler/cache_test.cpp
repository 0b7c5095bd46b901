#include "compiler/cache.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "ops/matmul.h"
#include "ops/normalization.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

namespace fs = std::filesystem;

class Cache : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string name = ::testing::TempDir() + "vitrail-cache-XXXXXX";
    root = mkdtemp(name.data());
    if (const char* current = std::getenv("VITRAIL_CACHE")) previous = current;
    use(root / "cache");
    const Index n = graph.add_symbol({"n", 50});
    const Tensor x = add_input(graph, "x", {DType::f32, {n, 40}});
    add_output(softmax(matmul(x, x, {.transpose_right = true})));
  }

  void TearDown() override {
    use(previous);
    fs::remove_all(root);
  }

  static void use(const fs::path& folder) { setenv("VITRAIL_CACHE", folder.c_str(), 1); }

  void compile_and_check(const MachineRequest& request = {}) const {
    Random random(1);
    expect_agreement(graph, random_arguments(random, graph, {37}), {.machine = host_machine(request)});
  }

  std::map<fs::path, fs::file_time_type> entries() const {
    std::map<fs::path, fs::file_time_type> found;
    for (const auto& entry : fs::directory_iterator(root / "cache")) {
      if (entry.path().filename().string().starts_with("llvmcache-"))
        found[entry.path()] = entry.last_write_time();
    }
    return found;
  }

  fs::path root;
  fs::path previous;
  Graph graph;
};

TEST_F(Cache, ASecondCompileWritesNothingAndAnotherMachineGetsItsOwnPlan) {
  compile_and_check({.threads = 1});
  const auto first = entries();
  ASSERT_GE(first.size(), 2);
  compile_and_check({.threads = 1});
  EXPECT_EQ(entries(), first);
  compile_and_check({.threads = 3});
  EXPECT_GT(entries().size(), first.size());
}

TEST_F(Cache, DamagedEntriesAreRebuilt) {
  compile_and_check();
  const fs::path other = entries().begin()->first;
  const std::vector<std::function<void(const fs::path&)>> damages{
      [](const fs::path& file) { fs::resize_file(file, fs::file_size(file) / 2); },
      [](const fs::path& file) { fs::resize_file(file, 0); },
      [](const fs::path& file) {
        std::fstream(file).seekp(static_cast<int>(fs::file_size(file) / 2)) << "damage";
      },
      [&](const fs::path& file) {
        file == other || fs::copy_file(other, file, fs::copy_options::overwrite_existing);
      },
  };
  for (const auto& damage : damages) {
    for (const auto& [file, time] : entries()) damage(file);
    compile_and_check();
  }
}

TEST_F(Cache, ReadersNeverSeePartOfAnEntry) {
  const DiskCache cache(root / "cache");
  const Digest key = Digest::of("key");
  cache.store(key, std::string(100000, 'a'));
  std::vector<std::jthread> threads;
  for (const char letter : {'b', 'c', 'd'}) {
    threads.emplace_back([&, letter] {
      for (int round = 0; round < 50; ++round) {
        cache.store(key, std::string(100000, letter));
        const std::string found = cache.find(key).value_or("missing");
        EXPECT_EQ(found, std::string(100000, found[0]));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(entries().size(), 1);
}

TEST_F(Cache, ConcurrentCompilesOfOneGraphAllWork) {
  std::vector<std::jthread> threads;
  for (int count = 0; count < 4; ++count) threads.emplace_back([&] { compile_and_check(); });
}

TEST_F(Cache, AFolderThatCannotBeMadeOnlyCostsTime) {
  std::ofstream(root / "file") << "not a folder";
  use(root / "file" / "cache");
  compile_and_check();
}

}  // namespace
}  // namespace vitrail::testing
