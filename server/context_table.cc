#include "server/context_table.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace eagerd {
namespace {

Status UnknownContext(uint64_t id) {
  return Aborted("this worker has no context ", id,
                 ": it was closed or has expired, or the worker has restarted");
}

Status BelongsToSession(uint64_t id) {
  return InvalidArgument("context ", id, " belongs to an eagerd.v1 session");
}

}  // namespace

Status ContextTable::Visit::Synchronize() const {
  Status status;
  for (const auto& context : contexts_) status.Update(context->session().Synchronize());
  return status;
}

ContextTable::ContextTable() : expiry_thread_([this] { EndIdleContexts(); }) {}

ContextTable::~ContextTable() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  expiry_thread_.join();
}

StatusOr<ContextTable::Visit> ContextTable::Find(const std::string& identity, uint64_t id) {
  Visit visit;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find({identity, id});
  if (found == entries_.end()) return UnknownContext(id);
  visit.contexts_ = found->second.contexts;
  visit.view_ = found->second.view;
  visit.is_joined_ = found->second.is_joined;
  found->second.last_visit = Clock::now();
  return visit;
}

Status ContextTable::CheckExists(const std::string& identity, uint64_t id) {
  const std::lock_guard lock(mutex_);
  return entries_.contains({identity, id}) ? OkStatus() : UnknownContext(id);
}

Status ContextTable::Create(uint64_t id, uint64_t view, std::shared_ptr<Context> context,
                            Clock::duration keep_alive, bool close_others) {
  const std::string identity = context->identity();
  Contexts ended;
  const std::lock_guard lock(mutex_);
  if (const auto old = entries_.find({identity, id}); old != entries_.end()) {
    if (old->second.is_joined) return BelongsToSession(id);
    if (view < old->second.view) {
      return InvalidArgument("context ", id, " already exists at view ", old->second.view,
                             ", which is newer than ", view);
    }
    End(old, "was replaced", ended);
  }
  for (auto other = entries_.begin(); close_others && other != entries_.end();) {
    const bool stays = other->second.is_joined || other->first.first != identity;
    other = stays ? std::next(other) : End(other, "was cleared by another client", ended);
  }
  entries_[{identity, id}] = {
      .contexts = {std::move(context)}, .view = view, .keep_alive = keep_alive};
  changed_.notify_one();
  return OkStatus();
}

Status ContextTable::Update(const std::string& identity, uint64_t id, uint64_t view,
                            absl::FunctionRef<Status(Context&)> change) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find({identity, id});
  if (found == entries_.end()) return UnknownContext(id);
  Entry& entry = found->second;
  if (entry.is_joined) return BelongsToSession(id);
  if (view != entry.view + 1) {
    return InvalidArgument("context ", id, " is at view ", entry.view, ", so the next cannot be ",
                           view);
  }
  EAGERD_RETURN_IF_ERROR(change(*entry.contexts.front()));
  entry.view = view;
  entry.last_visit = Clock::now();
  return OkStatus();
}

void ContextTable::Close(const std::string& identity, uint64_t id, uint64_t view) {
  Contexts ended;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find({identity, id});
  if (found == entries_.end() || found->second.is_joined || view < found->second.view) return;
  End(found, "was closed", ended);
}

void ContextTable::CloseAllOf(const std::string& identity, std::string_view why) {
  Contexts ended;
  const std::lock_guard lock(mutex_);
  for (auto entry = entries_.lower_bound({identity, 0});
       entry != entries_.end() && entry->first.first == identity;) {
    entry = entry->second.is_joined ? std::next(entry) : End(entry, why, ended);
  }
}

Status ContextTable::Join(uint64_t id, uint64_t view, std::shared_ptr<Context> context) {
  const std::lock_guard lock(mutex_);
  Entry& entry =
      entries_.try_emplace({context->identity(), id}, Entry{.is_joined = true}).first->second;
  if (!entry.is_joined) return InvalidArgument("context ", id, " belongs to a stock client");
  entry.view = view;
  for (std::shared_ptr<Context>& member : entry.contexts) {
    if (!member->options().task.MatchesTask(context->options().task)) continue;
    member = std::move(context);  // The old one's stream still holds it.
    return OkStatus();
  }
  entry.contexts.push_back(std::move(context));
  return OkStatus();
}

void ContextTable::Leave(uint64_t id, const Context& context) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find({context.identity(), id});
  if (found == entries_.end()) return;
  Contexts& members = found->second.contexts;
  members.erase(std::remove_if(members.begin(), members.end(),
                               [&](const auto& member) { return member.get() == &context; }),
                members.end());
  if (members.empty()) entries_.erase(found);
}

ContextTable::Entries::iterator ContextTable::End(Entries::iterator entry, std::string_view why,
                                                  Contexts& ended) {
  Context& context = *ended.emplace_back(entry->second.contexts.front());
  spdlog::info("session {} {}", context.number(), why);
  context.session().lifetime().Cancel(Aborted("context ", entry->first.second, " ", why));
  return entries_.erase(entry);
}

void ContextTable::EndIdleContexts() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const Clock::time_point now = Clock::now();
    Clock::time_point next = now + std::chrono::hours(24);
    Contexts ended;
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const Clock::duration keep_alive = entry->second.keep_alive;
      const Clock::time_point due =
          keep_alive == Clock::duration::zero() ? next : entry->second.last_visit + keep_alive;
      if (due > now) next = std::min(next, due);
      entry = due > now ? std::next(entry) : End(entry, "has expired", ended);
    }
    if (ended.empty()) {
      changed_.wait_until(lock, next);
    } else {
      lock.unlock();
      ended.clear();
      lock.lock();
    }
  }
}

}  // namespace eagerd
