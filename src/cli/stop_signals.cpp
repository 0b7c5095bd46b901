#include "cli/stop_signals.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>

#include "cli/commands.h"
#include "storage/files.h"

namespace vitrail {
namespace {

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

/// Returns once Ctrl-C or SIGTERM is pending, and leaves it so. False if it cannot wait.
bool await_stop_signal() {
  const sigset_t stops = signal_set({SIGINT, SIGTERM});
  const FileDescriptor signals(signalfd(-1, &stops, SFD_CLOEXEC));
  pollfd watched{.fd = signals.number(), .events = POLLIN};
  return signals.number() >= 0 && poll(&watched, 1, -1) == 1;
}

}  // namespace

// A blocked signal stays pending, so no handler is needed. A second signal must not end the process sooner:
// `timeout` and other wrappers send theirs twice.
StopRequest defer_signals() {
  const sigset_t blocked = signal_set({SIGINT, SIGTERM, SIGPIPE, SIGXFSZ});
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  const auto was_asked = std::make_shared<std::atomic<bool>>(false);
  std::thread([was_asked] {
    if (!await_stop_signal() || *was_asked) return;
    std::fputs("stopped before the first step\n", stderr);
    std::_Exit(exit_failed);
  }).detach();

  return [was_asked] {
    *was_asked = true;
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
  };
}

}  // namespace vitrail
