#pragma once

#include <atomic>
#include <functional>

namespace vitrail {

/// Lets threads wait for news from one another: they spin briefly, and then sleep.
class Signal {
 public:
  /// Returns once `ready` holds. Whoever makes it hold, with a sequentially consistent store, then calls
  /// `notify`.
  void wait_until(const std::function<bool()>& ready);
  void notify();

 private:
  alignas(64) std::atomic<int> sleepers_ = 0;
  std::atomic<unsigned> wakeups_ = 0;
};

}  // namespace vitrail
