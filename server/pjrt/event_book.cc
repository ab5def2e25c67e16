#include "server/pjrt/event_book.h"

namespace eagerd::pjrt {
namespace {

constexpr std::string_view kProgram = "(XLA program)";

}  // namespace

StatusOr<EventBook::Event*> EventBook::Open(uint64_t id) {
  if (events_.size() >= kMaxUnpolledEvents)
    return FailedPrecondition("the client has not polled ", events_.size(), " events");
  const auto [event, is_new] = events_.try_emplace(id);
  if (!is_new) return InvalidArgument("event ", id, " is in use");
  return &event->second;
}

void EventBook::End(pb::Outcome outcome) {
  const auto event = events_.find(outcome.id());
  if (event == events_.end()) return;
  if (event->second.is_program)
    context_.statistics().Count(kProgram, std::chrono::nanoseconds(outcome.busy_nanos()));
  if (outcome.code() != 0) {
    context_.NoteFailure(StatusOf(outcome));
    event->second.content.reset();
    event->second.block = {};
  }
  outcomes_.push_back(std::move(outcome));
}

void EventBook::Fail(uint64_t id, const Status& failure) {
  pb::Outcome outcome;
  outcome.set_id(id);
  SetStatus(failure, outcome);
  End(std::move(outcome));
}

Tensor EventBook::Take(pb::Reply& reply) {
  Tensor tensor;
  for (size_t bytes = 0; has_outcomes() && bytes < kMaxOutcomeBytes && !tensor.valid();
       outcomes_.pop_front()) {
    pb::Outcome& outcome = *reply.add_outcomes() = std::move(outcomes_.front());
    if (auto event = events_.extract(outcome.id())) tensor = std::move(event.mapped().block);
    outcome.set_in_tensor(tensor.valid());
    bytes += outcome.ByteSizeLong();
  }
  return tensor;
}

}  // namespace eagerd::pjrt
