#include "client/host/host.h"

#include <set>

#include "absl/cleanup/cleanup.h"
#include "client/c_api/session_objects.h"
#include "eagerd/eagerd.h"
#include "runtime/ops/host_transfer.h"

struct EAGERD_Host {
  std::shared_ptr<eagerd::Host> host;
};

namespace eagerd {
namespace {

StatusOr<Host::Deadline> DeadlineAfter(int64_t timeout_ms) {
  // A longer wait would overflow the clock.
  constexpr std::chrono::milliseconds kLongest = std::chrono::hours(24 * 365 * 100);
  if (timeout_ms == EAGERD_NO_TIMEOUT) return Host::Deadline();
  if (timeout_ms < 0) {
    return InvalidArgument("timeout_ms is ", timeout_ms,
                           ", but must be 0 or more, or EAGERD_NO_TIMEOUT");
  }
  return Host::Deadline(Lanes::Clock::now() +
                        std::min(std::chrono::milliseconds(timeout_ms), kLongest));
}

// The program may change its own tensor at once.
StatusOr<Tensor> CopyOf(const TF_Tensor& tensor) {
  const auto dtype = static_cast<DType>(tensor.dtype);
  if (!kValueTypes.contains(dtype)) {
    return InvalidArgument("the tensor is ", NameOf(dtype),
                           ", but only numbers, bools and strings can be transferred");
  }
  EAGERD_ASSIGN_OR_RETURN(Tensor imported, ImportTensor(tensor));
  return dtype == DType::kString ? imported : imported.Clone();
}

StatusOr<Tensors> Invoke(EAGERD_HostCallback callback, void* user_data, const std::string& key,
                         const Tensors& inputs, int num_outputs) {
  std::vector<TF_Tensor*> given(inputs.size());
  std::vector<TF_Tensor*> returned(num_outputs);
  const absl::Cleanup delete_tensors = [&] {
    std::set<TF_Tensor*> distinct(given.begin(), given.end());  // It may return an input.
    distinct.insert(returned.begin(), returned.end());
    for (TF_Tensor* tensor : distinct) TF_DeleteTensor(tensor);
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(given[i], ExportTensor(inputs[i]));
  }
  const std::unique_ptr<TF_Status, void (*)(TF_Status*)> status(TF_NewStatus(), TF_DeleteStatus);
  if (status == nullptr) return ResourceExhausted("there is no memory for its status");
  try {
    callback(user_data, key.c_str(), given.data(), static_cast<int>(given.size()), returned.data(),
             num_outputs, status.get());
  } catch (...) {
    return CurrentException();
  }
  if (const TF_Code code = TF_GetCode(status.get()); code != TF_OK)
    return Status(static_cast<absl::StatusCode>(code), TF_Message(status.get()));
  Tensors outputs;
  for (const TF_Tensor* tensor : returned) {
    StatusOr<Tensor> output =
        tensor != nullptr ? CopyOf(*tensor) : InvalidArgument("it has not been set");
    if (!output.ok()) return Annotate(output.status(), Cat("output ", outputs.size()));
    outputs.push_back(*std::move(output));
  }
  return outputs;
}

}  // namespace

extern "C" {

EAGERD_Host* EAGERD_NewContextHost(TFE_Context* context, TF_Status* status) {
  return GuardPointer<EAGERD_Host>(status, [&]() -> StatusOr<EAGERD_Host*> {
    EAGERD_REQUIRE_ARGUMENT(context);
    return new EAGERD_Host{context->context->host()};
  });
}

EAGERD_Host* EAGERD_NewSessionHost(TF_Session* session, TF_Status* status) {
  return GuardPointer<EAGERD_Host>(status, [&]() -> StatusOr<EAGERD_Host*> {
    EAGERD_REQUIRE_ARGUMENT(session);
    return new EAGERD_Host{session->session->host()};
  });
}

void EAGERD_DeleteHost(EAGERD_Host* host) { delete host; }

void EAGERD_HostSend(EAGERD_Host* host, const char* key, const TF_Tensor* tensor,
                     int64_t timeout_ms, TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(host);
    EAGERD_REQUIRE_ARGUMENT(key);
    EAGERD_REQUIRE_ARGUMENT(tensor);
    EAGERD_ASSIGN_OR_RETURN(const Host::Deadline deadline, DeadlineAfter(timeout_ms));
    EAGERD_ASSIGN_OR_RETURN(Tensor copy, CopyOf(*tensor));
    return host->host->Send(key, std::move(copy), deadline);
  });
}

TF_Tensor* EAGERD_HostReceive(EAGERD_Host* host, const char* key, int64_t timeout_ms,
                              TF_Status* status) {
  return GuardPointer<TF_Tensor>(status, [&]() -> StatusOr<TF_Tensor*> {
    EAGERD_REQUIRE_ARGUMENT(host);
    EAGERD_REQUIRE_ARGUMENT(key);
    EAGERD_ASSIGN_OR_RETURN(const Host::Deadline deadline, DeadlineAfter(timeout_ms));
    EAGERD_ASSIGN_OR_RETURN(const Tensor tensor, host->host->Receive(key, deadline));
    return ExportTensor(tensor);
  });
}

void EAGERD_HostReset(EAGERD_Host* host, int64_t timeout_ms, TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(host);
    EAGERD_ASSIGN_OR_RETURN(const Host::Deadline deadline, DeadlineAfter(timeout_ms));
    return host->host->Reset(deadline);
  });
}

void EAGERD_HostSetCallback(EAGERD_Host* host, const char* handler_name,
                            EAGERD_HostCallback callback, void* user_data, TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(host);
    EAGERD_REQUIRE_ARGUMENT(handler_name);
    const std::string name = handler_name;
    if (name.empty() || name.size() > kMaxTransferKeyBytes ||
        name == EAGERD_XLA_HANDLER_TF_RENDEZVOUS) {
      return InvalidArgument("a callback needs a name of 1 to ", kMaxTransferKeyBytes,
                             " bytes, other than " EAGERD_XLA_HANDLER_TF_RENDEZVOUS);
    }
    if (callback == nullptr) return host->host->SetCallback(name, nullptr);
    return host->host->SetCallback(name, std::bind_front(Invoke, callback, user_data));
  });
}

}  // extern "C"
}  // namespace eagerd
