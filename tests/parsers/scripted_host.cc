#include "tests/parsers/scripted_host.h"

#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "server/pjrt/host/compile_options.h"
#include "server/pjrt/host_socket.h"
#include "tests/parsers/target.h"
#include "wire/pjrt/shapes.h"

namespace eagerd::parsers {
namespace {

namespace pb = pjrt::pb;

class ScriptedHost {
 public:
  ScriptedHost(const PjrtSession& script, int socket)
      : script_(script), platform_(script.platform()), socket_(socket, /*check=*/nullptr) {}

  void Serve() {
    pb::Command command;
    while (socket_.Receive(command).ok()) {
      if (command.block_bytes() != 0) TakeBlock(command.block_bytes());
      if (!pjrt::HasReply(command)) {
        Run(command);
        continue;
      }
      socket_.Queue(Answer(command)).IgnoreError();
      socket_.Flush().IgnoreError();
    }
  }

 private:
  struct Array {
    pb::Shape shape;
    uint32_t device;
  };

  void TakeBlock(size_t bytes) {
    const int file = socket_.TakeFile();
    struct stat block = {};
    Require(fstat(file, &block) == 0 && block.st_size >= bytes, "a block comes with its command");
    close(file);
  }

  void Run(const pb::Command& command) {
    if (command.has_put()) {
      const pb::Put& put = command.put();
      const size_t given =
          command.block_bytes() != 0 ? command.block_bytes() : command.content().size();
      Require(pjrt::HostBytesOf(put.shape()) == StatusOr<size_t>(given), "bytes fill their shape");
      Add(put.id(), {put.shape(), DeviceOf(put.memory())});
    } else if (command.has_copy()) {
      const pb::Copy& copy = command.copy();
      Add(copy.id(), {Find(copy.source()).shape, DeviceOf(copy.memory())});
    } else if (command.has_read()) {
      const size_t bytes = command.read().bytes();
      Require(pjrt::HostBytesOf(Find(command.read().buffer()).shape) == StatusOr<size_t>(bytes) &&
                  (command.block_bytes() == 0 || command.block_bytes() == bytes),
              "a read has room for its buffer");
    } else if (command.has_execute()) {
      Execute(command.execute());
    } else {
      Require(command.has_release(), "a command is of a known kind");
      buffers_.erase(command.release());
      programs_.erase(command.release());
    }
  }

  void Execute(const pb::Execute& execute) {
    const pb::Executable& program = FindProgram(execute.executable());
    std::vector<uint32_t> devices(program.devices().begin(), program.devices().end());
    if (execute.has_device()) devices = {execute.device()};
    const int each = program.parameters_size();
    Require(!devices.empty() && execute.arguments_size() == devices.size() * each,
            "a launch has arguments for each device");
    for (int i = 0; i < execute.arguments_size(); ++i) {
      const Array& argument = Find(execute.arguments(i));
      Require(argument.device == devices[i / each], "an argument lies on its device");
      Require(pjrt::HostBytesOf(argument.shape) == pjrt::HostBytesOf(program.parameters(i % each)),
              "an argument has its parameter's size");
    }
    uint64_t id = execute.id();
    for (const uint32_t device : devices) {
      Require(device < platform_.devices_size(), "a launch's device exists");
      for (const pb::Executable::Output& output : program.outputs())
        Add(++id, {output.shape(), device});
    }
  }

  pb::Reply Answer(const pb::Command& command) {
    pb::Reply reply = answers_ < script_.reply_size() ? script_.reply(answers_++) : pb::Reply();
    if (command.has_compile()) {
      const pb::Compile& compile = command.compile();
      RequireUnused(compile.id());
      const Status vetted = pjrt::VetCompileOptions(compile.options(), platform_).status();
      if (!vetted.ok()) pjrt::SetStatus(vetted, reply);
      if (reply.code() == 0) programs_[compile.id()] = reply.executable();
    } else if (command.has_device_memory_stats()) {
      Require(command.device_memory_stats() < platform_.devices_size(), "a device exists");
    } else if (!command.has_poll()) {
      FindProgram(command.has_cost_analysis() ? command.cost_analysis()
                                              : command.program_memory_stats());
    }
    return reply;
  }

  uint32_t DeviceOf(uint32_t memory) const {
    Require(memory < platform_.memories_size(), "a memory exists");
    return platform_.memories(memory).device();
  }

  void RequireUnused(uint64_t id) const {
    Require(!buffers_.contains(id) && !programs_.contains(id), "a new id is unused");
  }

  void Add(uint64_t id, const Array& array) {
    RequireUnused(id);
    buffers_.emplace(id, array);
  }

  const Array& Find(uint64_t id) const {
    Require(buffers_.contains(id), "a buffer exists");
    return buffers_.at(id);
  }

  const pb::Executable& FindProgram(uint64_t id) const {
    Require(programs_.contains(id), "an executable exists");
    return programs_.at(id);
  }

  const PjrtSession& script_;
  const pb::Platform& platform_;
  pjrt::HostSocket socket_;
  int answers_ = 0;
  std::map<uint64_t, Array> buffers_;
  std::map<uint64_t, pb::Executable> programs_;
};

}  // namespace

void PlayHost(const PjrtSession& script, int socket) { ScriptedHost(script, socket).Serve(); }

}  // namespace eagerd::parsers
