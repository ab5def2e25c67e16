// The program's callbacks for host transfers, and the thread that runs them.
#pragma once

#include <map>
#include <thread>

#include "wire/lanes.h"

namespace eagerd {

// The thread starts with the first call, and keeps this alive until Close. Thread-safe. Make it
// with std::make_shared.
class HostCallbacks : public std::enable_shared_from_this<HostCallbacks> {
 public:
  // The outputs' memory must be theirs alone.
  using Callback = std::function<StatusOr<Tensors>(const std::string& key, const Tensors& inputs,
                                                   int num_outputs)>;

  // A null `callback` removes it.
  void Set(const std::string& handler, Callback callback);
  // Never waits. Results go to `worker` in the order of the calls.
  void Enqueue(std::shared_ptr<Lanes> worker, Parcel call);
  // Drops the calls that have not begun. This and Set wait for a callback that they displace to
  // finish, unless a callback calls them.
  void Close();

 private:
  struct Call {
    std::shared_ptr<Lanes> worker;
    Parcel parcel;
  };

  void Serve();

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::map<std::string, std::shared_ptr<const Callback>> callbacks_;
  std::shared_ptr<const Callback> running_;
  std::deque<Call> calls_;
  bool is_closed_ = false;
  std::thread thread_;
};

}  // namespace eagerd
