// Runs the daemon's commands on a plugin.
#pragma once

#include <optional>
#include <unordered_map>

#include "server/pjrt/host/outcomes.h"
#include "server/pjrt/host/program.h"
#include "server/pjrt/host_socket.h"

namespace eagerd::pjrt {

// The daemon has checked ids, sizes and counts. The plugin's threads refer to this, so it must last
// as long as the process.
class Host {
 public:
  Host(const Plugin& plugin, HostSocket& socket) : plugin_(plugin), socket_(socket) {}

  // Returns once the daemon has gone.
  void Serve();

 private:
  // The daemon's shared memory, for as long as it is mapped.
  using Block = std::shared_ptr<char>;

  // Empty if the command has no reply.
  std::optional<Status> Run(const pb::Command& command, pb::Reply& reply);
  StatusOr<Block> MapBlock(const pb::Command& command);

  Status Compile(const pb::Command& command, pb::Reply& reply);
  StatusOr<c::Buffer*> Put(const pb::Command& command);
  StatusOr<c::Buffer*> Copy(const pb::Copy& copy);
  // Stores a buffer, whose event ends when it is ready.
  void Keep(uint64_t id, const StatusOr<c::Buffer*>& buffer);
  void Execute(const pb::Execute& execute);
  // Once these two succeed, they see to their event.
  Status Launch(const pb::Execute& execute, size_t num_devices, std::vector<c::Buffer*>& outputs);
  Status Read(const pb::Command& command);
  void Release(uint64_t id);
  Status GetMemoryStats(uint32_t device, pb::Reply& reply);

  const Plugin& plugin_;
  HostSocket& socket_;
  std::unordered_map<uint64_t, StatusOr<c::Buffer*>> buffers_;
  std::unordered_map<uint64_t, std::unique_ptr<Program>> programs_;
  Outcomes outcomes_;
};

}  // namespace eagerd::pjrt
