#include "compiler/schedule/memory.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace vitrail {
namespace {

constexpr int64_t alignment = 128;
/// Storages this small are never reused: they would only fragment the arena and add waits.
constexpr int64_t smallest_shared = 16384;

/// A best-fit allocator over addresses that grow as needed. It remembers who last held each byte.
class Space {
 public:
  int64_t allocate(int64_t bytes) {
    auto fit = by_size_.lower_bound({bytes, 0});
    int64_t offset = end_;
    if (fit != by_size_.end()) {
      offset = fit->second;
    } else if (!free_.empty() && free_.rbegin()->first + free_.rbegin()->second == end_) {
      offset = free_.rbegin()->first;
    }
    const int64_t available = take(offset);
    if (available > bytes) add(offset + bytes, available - bytes);
    end_ = std::max(end_, offset + bytes);
    return offset;
  }

  void release(int64_t offset, int64_t bytes) {
    bytes += take(offset + bytes);
    if (const auto next = free_.lower_bound(offset); next != free_.begin()) {
      if (const auto [start, length] = *std::prev(next); start + length == offset) {
        offset = start;
        bytes += take(start);
      }
    }
    add(offset, bytes);
  }

  /// Records a new holder, and returns the previous holders of its bytes.
  std::vector<int> hand_over(int64_t offset, int64_t bytes, int storage) {
    const int following = std::prev(holders_.upper_bound(offset + bytes))->second;
    std::vector<int> previous;
    for (auto run = std::prev(holders_.upper_bound(offset));
         run != holders_.end() && run->first < offset + bytes;) {
      if (run->second >= 0) previous.push_back(run->second);
      run = run->first >= offset ? holders_.erase(run) : std::next(run);
    }
    holders_[offset] = storage;
    holders_[offset + bytes] = following;
    return previous;
  }

  int64_t end() const { return end_; }

 private:
  void add(int64_t offset, int64_t bytes) {
    free_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  /// Removes the free block that starts here, if there is one, and returns its size.
  int64_t take(int64_t offset) {
    const auto block = free_.extract(offset);
    if (!block) return 0;
    by_size_.erase({block.mapped(), offset});
    return block.mapped();
  }

  std::map<int64_t, int64_t> free_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  std::map<int64_t, int> holders_{{0, -1}};  ///< From the start of each run of bytes.
  int64_t end_ = 0;
};

}  // namespace

MemoryPlan plan_memory(const Plan& plan, std::span<const int64_t> sizes) {
  const int step_count = static_cast<int>(plan.steps.size());
  std::vector<std::vector<int>> users(plan.storages.size());
  for (int step = 0; step < step_count; ++step) {
    for (const int storage : plan.steps[step].arguments) {
      if (plan.storages[storage].kind == Plan::Storage::Kind::arena) users[storage].push_back(step);
    }
  }

  MemoryPlan memory{std::vector<int64_t>(plan.storages.size(), -1), 0,
                    std::vector<std::vector<int>>(step_count)};
  std::vector<int64_t> bytes(plan.storages.size());
  std::vector<std::vector<int>> dying(step_count);
  std::vector<int> small;
  Space space;
  for (int step = 0; step < step_count; ++step) {
    for (const int storage : plan.steps[step].arguments) {
      if (users[storage].empty() || bytes[storage] > 0) continue;
      bytes[storage] = round_up(
          std::max<int64_t>(evaluate(plan.storages[storage].bytes, {.symbols = sizes}), 1), alignment);
      if (bytes[storage] < smallest_shared) {
        small.push_back(storage);
        continue;
      }
      dying[users[storage].back()].push_back(storage);
      memory.offsets[storage] = space.allocate(bytes[storage]);
      for (const int previous : space.hand_over(memory.offsets[storage], bytes[storage], storage)) {
        memory.predecessors[step].insert(memory.predecessors[step].end(), users[previous].begin(),
                                         users[previous].end());
      }
    }
    // Memory rests for one step. Were the next step to take it, that step would wait at a barrier for this
    // one.
    if (step == 0) continue;
    for (const int storage : dying[step - 1]) space.release(memory.offsets[storage], bytes[storage]);
  }
  memory.bytes = space.end();
  for (const int storage : small)
    memory.offsets[storage] = std::exchange(memory.bytes, memory.bytes + bytes[storage]);
  return memory;
}

}  // namespace vitrail
