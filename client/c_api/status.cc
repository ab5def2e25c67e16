#include <map>
#include <system_error>

#include "client/c_api/boundary.h"

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
  std::map<std::string, std::string> payloads;
};

namespace eagerd {
namespace {

void Set(TF_Status* status, TF_Code code, std::string_view message) noexcept {
  if (status == nullptr) return;
  status->code = code;
  status->payloads.clear();
  try {
    status->message.assign(code == TF_OK ? std::string_view() : message);
  } catch (const std::bad_alloc&) {
    status->message.clear();
  }
}

}  // namespace

void Report(const Status& status, TF_Status* out) noexcept {
  if (status.ok() && (out == nullptr || out->code == TF_OK)) return;
  Set(out, static_cast<TF_Code>(status.code()), ToStd(status.message()));
}

Status CurrentException() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      return ResourceExhausted("the client is out of memory");
    } catch (const std::length_error& error) {
      return InvalidArgument("a size is too large: ", error.what());
    } catch (const std::exception& error) {
      return Internal("unexpected exception: ", error.what());
    }
  } catch (...) {
    return {absl::StatusCode::kResourceExhausted, {}};  // With no message it allocates nothing.
  }
}

}  // namespace eagerd

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }

void TF_DeleteStatus(TF_Status* status) { delete status; }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  eagerd::Set(status, code, message != nullptr ? message : "");
}

void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context) {
  eagerd::Guard(status, [&] {
    return absl::Status(absl::ErrnoToStatusCode(error_number),
                        eagerd::Cat(context != nullptr ? context : "", "; ",
                                    std::generic_category().message(error_number)));
  });
}

void TF_SetPayload(TF_Status* status, const char* key, const char* value) {
  if (status == nullptr || status->code == TF_OK || key == nullptr || value == nullptr) return;
  eagerd::GuardQuietly([&] { status->payloads[key] = value; });
}

void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visitor, void* capture) {
  if (status == nullptr || visitor == nullptr) return;
  for (const auto& [key, value] : status->payloads) visitor(key.c_str(), value.c_str(), capture);
}

TF_Code TF_GetCode(const TF_Status* status) {
  return status != nullptr ? status->code : TF_INVALID_ARGUMENT;
}

const char* TF_Message(const TF_Status* status) {
  return status != nullptr ? status->message.c_str() : "the status is NULL";
}
