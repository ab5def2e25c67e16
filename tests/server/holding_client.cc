// A client for tests to kill or freeze. It holds a 64 MiB variable, queues one last op that makes
// 1 MiB more, and then idles. On SIGUSR1 it reads the variable, and exits with the status code.
//
//   holding_client [WORKER_ADDRESS KEEP_ALIVE_SECS [loop|leak]]
//
// With `loop` it also queues an endless While, which makes another 1 MiB. With `leak` it exits
// without deleting anything.
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "tests/support/c_api.h"
#include "tests/support/endless_loop.h"

namespace eagerd::testing {
namespace {

Handle LoopForEver(TFE_Context* context, const Handle& x) {
  AddEndlessLoopParts(context);
  return Op(context, "While")
      .InputList({x})
      .Function("cond", "always")
      .Function("body", "negate")
      .Run();
}

int Hold(const ContextSettings& settings, const std::string& mode = "") {
  sigset_t wake;
  sigemptyset(&wake);
  sigaddset(&wake, SIGUSR1);
  sigprocmask(SIG_BLOCK, &wake, nullptr);

  const Context context = NewContext(settings);
  const auto fill = [&](int count) {
    return Op(context.get(), "Fill", {Ints({1}, {count}), Floats({}, {1})}).On("CPU:0").Run();
  };
  const Handle variable = NewVariable(context.get(), fill(16 << 20), "CPU:0");
  const Handle value = ReadVariable(context.get(), variable);
  const Handle last = fill(1 << 18);
  const Handle never = mode == "loop" ? LoopForEver(context.get(), last) : nullptr;
  std::cout << "holding\n" << std::flush;
  int signal = 0;
  sigwait(&wake, &signal);
  const CStatus status = TryResolve(value);
  std::cout << status << '\n';
  if (mode == "leak") std::exit(status.code());
  return status.code();
}

}  // namespace
}  // namespace eagerd::testing

int main(int argc, char** argv) try {
  if (argc < 3) return eagerd::testing::Hold({});
  const std::string mode = argc > 3 ? argv[3] : "";
  return eagerd::testing::Hold(
      {.workers = {argv[1]}, .async = mode == "loop", .keep_alive_secs = std::stoi(argv[2])}, mode);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
