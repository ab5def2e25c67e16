// The checks of an Execute. The client makes them so as to fail at once, and the daemon again since
// it trusts no client.
#pragma once

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// Checks that its shapes are valid, and that it names only devices and parameters that are there.
Status CheckExecutable(const pb::Platform& platform, const pb::Executable& executable);

// It refers to the messages that it was planned from.
class Launch {
 public:
  struct Argument {
    const pb::Shape* shape;
    uint32_t device;
  };

  // Checks the devices and the number of arguments.
  static StatusOr<Launch> Plan(const pb::Platform& platform, const pb::Executable& executable,
                               const pb::Execute& execute);

  absl::Span<const uint32_t> devices() const { return devices_; }
  // Places among the arguments of the Execute.
  const std::vector<int>& donated() const { return donated_; }
  size_t num_outputs() const { return devices_.size() * executable_->outputs_size(); }

  // `arguments` are the buffers that the Execute names.
  Status Check(absl::Span<const Argument> arguments) const;

 private:
  Launch(const pb::Executable& executable, const pb::Execute& execute)
      : executable_(&executable), execute_(&execute) {}

  Status CheckDonations() const;

  const pb::Executable* executable_;
  const pb::Execute* execute_;
  absl::InlinedVector<uint32_t, 8> devices_;
  std::vector<int> donated_;
};

}  // namespace eagerd::pjrt
