#include "cli/stop_signals.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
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

/// Ctrl-C, SIGTERM, and a closed terminal unless that is ignored, as under nohup.
sigset_t stop_signals() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  struct sigaction on_hangup{};
  sigaction(SIGHUP, nullptr, &on_hangup);
  if (on_hangup.sa_handler != SIG_IGN) sigaddset(&set, SIGHUP);
  return set;
}

/// Returns once a stop signal is pending, and leaves it so. False if it cannot wait.
bool await_stop_signal() {
  const sigset_t stops = stop_signals();
  const FileDescriptor signals(signalfd(-1, &stops, SFD_CLOEXEC));
  pollfd watched{.fd = signals.number(), .events = POLLIN};
  return signals.number() >= 0 && poll(&watched, 1, -1) == 1;
}

}  // namespace

// A blocked signal stays pending, so no handler is needed. A second signal must not end the process sooner:
// `timeout` and other wrappers send theirs twice.
StopRequest defer_signals() {
  sigset_t blocked = stop_signals();
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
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
    return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP},
                               [&](int number) { return sigismember(&pending, number) == 1; });
  };
}

}  // namespace vitrail
