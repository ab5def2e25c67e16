// libpng and libjpeg leave a failed call by longjmp, which runs no destructors.
#pragma once

#include <csetjmp>
#include <cstdio>

#include "runtime/core/status.h"

namespace eagerd::codecs {

// For one thread.
class ErrorTrap {
 public:
  explicit ErrorTrap(const char* format) : format_(format) {}

  // While `calls` is in the library, neither it nor a callback that may fail can have a local or a
  // temporary with a destructor.
  template <typename Calls>
  Status Run(Calls calls) {
    if (setjmp(landing_) != 0) {
      return cause_.ok() ? InvalidArgument("invalid ", format_, ": ", message_) : cause_;
    }
    calls();
    return OkStatus();
  }

  // For callbacks. Whether `step`, which returns a status, succeeded; no exception gets out. If it
  // did not, that is what Run reports when the library fails.
  template <typename Step>
  bool Try(Step step) {
    const Status status = CatchExceptions(step);
    cause_.Update(status);
    return status.ok();
  }

  // Ends the Run that is under way.
  [[noreturn]] void Fail(const char* message) {
    std::snprintf(message_, sizeof(message_), "%s", message);
    std::longjmp(landing_, 1);
  }

 private:
  const char* const format_;
  std::jmp_buf landing_;
  char message_[256] = {};
  Status cause_;
};

}  // namespace eagerd::codecs
