// A PJRT buffer: an array on the worker, which may still be on its way.
#pragma once

#include "client/pjrt/client.h"

namespace eagerd::pjrt {

// Thread-safe. No method waits for the worker.
class Array {
 public:
  struct Parts {
    std::shared_ptr<Client> client;
    uint64_t id;
    std::shared_ptr<const pb::Shape> shape;  // Valid.
    c::Memory* memory;
    std::shared_ptr<Completion> made;  // Of the command that makes it.
  };

  // `shape` is row-major, and `data` has `byte_strides`, or is row-major too if there are none. It
  // may be changed on return.
  static StatusOr<Parts> Upload(const std::shared_ptr<Client>& client, pb::Shape shape,
                                const void* data, DimSpan byte_strides, c::Memory* memory);
  explicit Array(Parts parts) : parts_(std::move(parts)) {}
  Array(const Array&) = delete;
  ~Array() { Delete(); }

  Client& client() const { return *parts_.client; }
  uint64_t id() const { return parts_.id; }
  const pb::Shape& shape() const { return *parts_.shape; }
  c::Memory* memory() const { return parts_.memory; }
  const std::shared_ptr<Completion>& made() const { return parts_.made; }

  bool is_deleted() const { return is_deleted_; }
  Status CheckNotDeleted() const;
  void Delete() noexcept;
  // The worker releases a donated buffer by itself.
  void NoteDonated() { is_deleted_ = true; }

  StatusOr<Parts> CopyTo(c::Memory* memory) const;
  // Fills `to` in the layout of `wanted`, which is otherwise its own shape.
  StatusOr<std::shared_ptr<Completion>> Read(pb::Shape wanted, void* to) const;

 private:
  const Parts parts_;
  std::atomic<bool> is_deleted_ = false;
};

struct c::Buffer : Array {
  using Array::Array;
};

}  // namespace eagerd::pjrt
