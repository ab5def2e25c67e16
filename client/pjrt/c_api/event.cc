#include "client/pjrt/c_api/table.h"

namespace eagerd::pjrt {
namespace {

Status Await(const c::Event& event) {
  return event.queue != nullptr ? event.queue->Await(*event.completion) : event.known;
}

bool IsReady(const c::Event& event) {
  if (event.queue == nullptr || event.queue->OutcomeOf(*event.completion)) return true;
  event.queue->Hasten(*event.completion);
  return false;
}

void OnReady(const c::Event_OnReady& call) {
  const auto callback = [function = call.callback, argument = call.user_arg](const Status& status) {
    function(NewError(status), argument);
  };
  const c::Event event = *call.event;  // The callback may destroy it.
  if (event.queue == nullptr) return callback(event.known);
  if (!event.is_launch) event.queue->Hasten(*event.completion);
  event.queue->OnReady(*event.completion, callback);
}

}  // namespace

void DefineEventFunctions(Table& table) {
  table.DefineWithoutObject<c::Event_Destroy>([](auto& call) { delete call.event; });
  table.Define<c::Event_IsReady>([](auto& call) { call.is_ready = IsReady(*call.event); });
  table.Define<c::Event_Error>([](auto& call) { return Await(*call.event); });
  table.Define<c::Event_Await>([](auto& call) { return Await(*call.event); });
  table.Define<c::Event_OnReady>([](auto& call) {
    if (call.callback == nullptr) return InvalidArgument("PJRT_Event_OnReady needs a callback");
    OnReady(call);
    return OkStatus();
  });
}

}  // namespace eagerd::pjrt
