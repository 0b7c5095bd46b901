#include "runtime/signal.h"

#include <chrono>
#include <thread>

namespace vitrail {
namespace {

/// Waking a thread costs tens of microseconds, and more in a virtual machine.
constexpr std::chrono::microseconds spin_time{300};

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace

void Signal::wait_until(const std::function<bool()>& ready) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  for (int round = 1; !ready(); ++round) {
    relax();
    if (round % 64 != 0) continue;
    if (std::chrono::steady_clock::now() < deadline) {
      // With more workers than cores, the one that is awaited may need this core.
      std::this_thread::yield();
      continue;
    }
    ++sleepers_;
    for (unsigned seen = wakeups_; !ready(); seen = wakeups_) wakeups_.wait(seen);
    --sleepers_;
    return;
  }
}

void Signal::notify() {
  if (sleepers_ == 0) return;
  ++wakeups_;
  wakeups_.notify_all();
}

}  // namespace vitrail
