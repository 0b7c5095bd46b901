#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace vitrail {

/// The user's input is wrong. The message is one line that names the cause; the command exits with 2.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One of Vitrail's own invariants is broken.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  throw UserError(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void internal_error(fmt::format_string<Args...> message, Args&&... args) {
  throw InternalError("internal error: " + fmt::format(message, std::forward<Args>(args)...));
}

inline void ensure(bool holds, const char* invariant) {
  if (!holds) internal_error("{}", invariant);
}

}  // namespace vitrail
