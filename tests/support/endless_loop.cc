#include "tests/support/endless_loop.h"

#include "tests/support/function_text.h"

namespace eagerd::testing {

void AddEndlessLoopParts(TFE_Context* context) {
  FunctionText("always")
      .Arg("x", "FLOAT")
      .Float("one", 1)
      .Result("FLOAT", "one:output:0")
      .AddTo(context);
  FunctionText("negate")
      .Arg("x", "FLOAT")
      .Node("y", "Neg", {"x"})
      .Result("FLOAT", "y:y:0")
      .AddTo(context);
}

}  // namespace eagerd::testing
