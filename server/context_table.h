// The contexts that EagerService requests can name.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/context.h"

namespace eagerd {

// An id names either one context that CreateContext made, or the eagerd.v1 sessions that joined
// under it: several, if their client has this worker as several tasks. Those last as long as their
// streams do, whatever EagerService asks. Each identity has ids of its own, and can tell nothing of
// another's. Thread-safe.
class ContextTable {
 public:
  using Clock = std::chrono::steady_clock;
  using Contexts = absl::InlinedVector<std::shared_ptr<Context>, 1>;

  // What a request works on.
  class Visit {
   public:
    // At least one.
    const Contexts& contexts() const { return contexts_; }
    uint64_t view() const { return view_; }
    bool is_joined() const { return is_joined_; }
    // Waits for the work that its sessions have queued on the devices.
    Status Synchronize() const;

   private:
    friend class ContextTable;
    Visit() = default;

    Contexts contexts_;
    uint64_t view_ = 0;
    bool is_joined_ = false;
  };

  ContextTable();
  ~ContextTable();

  // Fails with ABORTED, which a stock client takes for a restart. It starts the keep-alive time
  // anew. That runs during ops too, since a client sends KeepAlive from a thread of its own.
  StatusOr<Visit> Find(const std::string& identity, uint64_t id);
  // Fails as Find does. It is for peers, which must not keep a context alive for its client.
  Status CheckExists(const std::string& identity, uint64_t id);

  // Replaces a context of that id, unless its view is newer. A `keep_alive` of zero means for ever.
  Status Create(uint64_t id, uint64_t view, std::shared_ptr<Context> context,
                Clock::duration keep_alive, bool close_others);
  // `view` must follow the present one. It takes effect if `change`, which must not wait, succeeds.
  Status Update(const std::string& identity, uint64_t id, uint64_t view,
                absl::FunctionRef<Status(Context&)> change);
  // Does nothing if `view` is out of date, since the context has then been made anew.
  void Close(const std::string& identity, uint64_t id, uint64_t view);
  // Ends those that Create made for it.
  void CloseAllOf(const std::string& identity, std::string_view why);

  // Takes the place of any session that has the same task.
  Status Join(uint64_t id, uint64_t view, std::shared_ptr<Context> context);
  // The caller must hold the context.
  void Leave(uint64_t id, const Context& context);

 private:
  struct Entry {
    Contexts contexts;
    uint64_t view = 0;
    bool is_joined = false;
    Clock::duration keep_alive = {};
    Clock::time_point last_visit = Clock::now();
  };
  using Entries = std::map<std::pair<std::string, uint64_t>, Entry>;  // By identity and id.

  // Stops the context's work. It is freed with `ended`, which should outlast the lock.
  Entries::iterator End(Entries::iterator entry, std::string_view why, Contexts& ended);
  void EndIdleContexts();

  std::mutex mutex_;
  Entries entries_;
  bool stopping_ = false;
  std::condition_variable changed_;
  std::thread expiry_thread_;
};

}  // namespace eagerd
