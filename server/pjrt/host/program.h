// A program that the plugin has compiled.
#pragma once

#include <string_view>

#include "server/pjrt/host/plugin.h"

namespace eagerd::pjrt {

class Program {
 public:
  // Describes the result in `reply`. Refuses a program that could not run without its client.
  static StatusOr<std::unique_ptr<Program>> Compile(const Plugin& plugin,
                                                    const pb::Compile& compile,
                                                    std::string_view code, pb::Reply& reply);
  Program(const Plugin& plugin, c::LoadedExecutable* loaded) : plugin_(plugin), loaded_(loaded) {}
  Program(const Program&) = delete;
  ~Program();

  c::LoadedExecutable* loaded() const { return loaded_; }
  size_t num_devices() const { return num_devices_; }
  // On each device.
  size_t num_outputs() const { return num_outputs_; }

  Status GetMemoryStats(pb::Reply& reply) const;
  Status GetCostAnalysis(pb::Reply& reply) const;

 private:
  Status Describe(pb::Executable& out);
  StatusOr<std::string> OptimizedProgram() const;
  // After the shapes.
  Status DescribeOutputMemories(pb::Executable& out) const;

  const Plugin& plugin_;
  c::LoadedExecutable* const loaded_;
  c::Executable* executable_ = nullptr;
  size_t num_devices_ = 0;
  size_t num_outputs_ = 0;
};

}  // namespace eagerd::pjrt
