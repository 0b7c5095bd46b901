#include "support/fork.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace vitrail {
namespace {

constexpr int forking = -1;

struct Gate {
  std::atomic<int> delays = 0;  ///< Or `forking`.
  int generation = 0;
};

Gate& gate() {
  static constinit Gate instance;
  return instance;
}

void back_off() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

void before_fork() {
  for (int none = 0; !gate().delays.compare_exchange_strong(none, forking); none = 0) back_off();
}

void after_fork_in_parent() { gate().delays = 0; }

void after_fork_in_child() {
  ++gate().generation;
  gate().delays = 0;
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

ForkDelay::ForkDelay() {
  for (std::atomic<int>& delays = gate().delays;;) {
    if (int seen = delays; seen == forking) {
      back_off();
    } else if (delays.compare_exchange_weak(seen, seen + 1)) {
      return;
    }
  }
}

ForkDelay::~ForkDelay() { --gate().delays; }

int fork_generation() { return gate().generation; }

}  // namespace vitrail
