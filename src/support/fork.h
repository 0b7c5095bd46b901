#pragma once

#include <mutex>

// A child of `fork` has one thread, and inherits every lock as it stood. These keep it from inheriting one
// that is held.

namespace vitrail {

/// While one lives, a `fork` in another thread waits. They nest.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

/// Holds a mutex that a child of `fork` must find unlocked.
class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  ForkDelay delay_;
  std::scoped_lock<std::mutex> lock_;
};

/// The number of forks between the process that loaded this library and this one.
int fork_generation();

/// The one `T` of the process, made on first use. It is never destroyed, since threads may outlive `main`.
template <class T>
T& process_wide() {
  const ForkDelay delay;  // Making a static object takes a lock too.
  static T& instance = *new T;
  return instance;
}

}  // namespace vitrail
