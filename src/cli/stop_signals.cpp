#include "cli/stop_signals.h"

#include <csignal>

namespace vitrail {

// A blocked signal stays pending, so no handler and no flag is needed. A second signal must not end the
// process sooner: `timeout` and other wrappers send theirs twice.
StopRequest defer_signals() {
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ}) sigaddset(&blocked, number);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  return [] {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
  };
}

}  // namespace vitrail
