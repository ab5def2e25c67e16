// Shorthands for both sides of host transfers.
#pragma once

#include <future>

#include "eagerd/eagerd.h"
#include "tests/c_api/fixture.h"
#include "tests/support/function_text.h"

namespace eagerd::testing {

// No wait that is to end well takes this long.
inline constexpr int64_t kPatientMs = 60'000;
// For a wait that is to time out.
inline constexpr int64_t kBriefMs = 50;

// Passes as an EAGERD_Host*. Those that return no status throw on failure.
class TestHost {
 public:
  explicit TestHost(TFE_Context* context) : host_(EAGERD_NewContextHost(context, CStatus())) {}
  explicit TestHost(TF_Session* session) : host_(EAGERD_NewSessionHost(session, CStatus())) {}
  operator EAGERD_Host*() const { return host_.get(); }

  CStatus TrySend(const std::string& key, const Handle& value,
                  int64_t timeout_ms = kPatientMs) const;
  void Send(const std::string& key, const Handle& value) const;
  void Send(const std::string& key, float value) const { Send(key, Floats({}, {value})); }
  CStatus TryReceive(const std::string& key, int64_t timeout_ms = kPatientMs) const;
  Handle Receive(const std::string& key) const;
  float ReceiveFloat(const std::string& key) const { return Read(Receive(key)).at(0); }
  void Reset() const;

 private:
  std::unique_ptr<EAGERD_Host, Deleter<EAGERD_DeleteHost>> host_;
};

Op SendOp(TFE_Context* context, const std::string& key, const Handle& value);
// It takes any shape.
Op RecvOp(TFE_Context* context, const std::string& key, TF_DataType dtype = TF_FLOAT);

// These add a node that transfers floats. The second's output is "NAME:output:0".
FunctionText& AddSend(FunctionText& function, const std::string& name, const std::string& key,
                      const FunctionText::Names& inputs);
FunctionText& AddRecv(FunctionText& function, const std::string& name, const std::string& key,
                      const FunctionText::Names& controls = {});
// With `outputs` outputs, "NAME:outputs:I".
FunctionText& AddHostCompute(FunctionText& function, const std::string& name,
                             const std::string& key, const FunctionText::Names& inputs,
                             int outputs = 1);

// Adds `name(count: int32, x: float)`, a While loop that replaces x with `step(x)` so many times.
void AddLoop(TFE_Context* context, const std::string& name, const std::string& step);
// Adds the loop `sum`. Each step receives "batch", adds it to x, and sends that as "loss".
void AddSummingLoop(TFE_Context* context, const std::string& device = "");
Op LoopOp(TFE_Context* context, const std::string& name, int count,
          const Handle& x = Floats({}, {0}));

// The op's failure: from running it, or in an async context from the next wait.
CStatus OutcomeOf(TFE_Context* context, Op& op);

template <typename Work>
auto OnAnotherThread(Work work) {
  return std::async(std::launch::async, std::move(work));
}

template <typename T>
bool KeepsWaiting(const std::future<T>& work) {
  return work.wait_for(std::chrono::milliseconds(kBriefMs)) == std::future_status::timeout;
}

class HostTest : public WorkerTest {
 protected:
  explicit HostTest(bool async = false) : WorkerTest(async) {}

  TestHost host_{context_};
};

class AsyncHostTest : public HostTest {
 protected:
  AsyncHostTest() : HostTest(/*async=*/true) {}
};

}  // namespace eagerd::testing
