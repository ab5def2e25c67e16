// The events of a PJRT session, from their commands until the client has their outcomes.
#pragma once

#include <deque>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "runtime/core/memory_charge.h"
#include "server/context.h"
#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// For one thread.
class EventBook {
 public:
  struct Event {
    bool is_program = false;
    std::optional<MemoryCharge> content;  // For a small Read.
    Tensor block;                         // What a large Read fills.
  };

  // It counts programs and failures in `context`, which must outlive it.
  explicit EventBook(Context& context) : context_(context) {}

  // Fails if the client breaks the protocol. The result is good until the next call.
  StatusOr<Event*> Open(uint64_t id);
  void End(pb::Outcome outcome);
  void Fail(uint64_t id, const Status& failure);

  bool has_outcomes() const { return !outcomes_.empty(); }
  // Moves as many into `reply` as it should carry. Returns its tensor, which may not be valid().
  Tensor Take(pb::Reply& reply);

 private:
  Context& context_;
  absl::flat_hash_map<uint64_t, Event> events_;
  std::deque<pb::Outcome> outcomes_;
};

}  // namespace eagerd::pjrt
