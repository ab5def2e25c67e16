// The other end of a session, when it runs on this host.
#pragma once

#include "wire/protocol.h"

namespace eagerd {

// A closed connection looks the same whether it was cut or its process died. Only the first is
// worth waiting for, so an end that can see the other's process watches it.
class LocalProcess {
 public:
  // For the other end. Empty on a system without /proc.
  static v1::Process DescribeSelf();

  // Whether a process with the same `place` as this one's is surely gone.
  static bool IsGone(const v1::Process& process);

  LocalProcess() = default;
  explicit LocalProcess(const v1::Process& process);

  // Always false for one that could not be seen: on another host, or in another container.
  bool HasEnded() const;

 private:
  v1::Process process_;  // With its birth if /proc shows it, and otherwise with its place.
};

}  // namespace eagerd
