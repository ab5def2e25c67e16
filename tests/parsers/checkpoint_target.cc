// Reads every tensor of a checkpoint.
#include "inputs.pb.h"
#include "runtime/checkpoint/reader.h"
#include "runtime/checkpoint/table.h"
#include "runtime/checkpoint/writer.h"
#include "tests/parsers/bounded_memory.h"
#include "tests/parsers/memory_file.h"
#include "tests/parsers/sample_tensors.h"

// Takes the place of the library's CRC. No mutation would get past a real checksum, but whoever
// crafts a file can work one out.
extern "C" [[gnu::visibility("default")]] unsigned crc32_iscsi(unsigned char* /*bytes*/,
                                                               int /*size*/, unsigned state) {
  return state;
}

namespace eagerd::parsers {
namespace {

class CheckpointFiles final : public checkpoint::FileSource {
 public:
  explicit CheckpointFiles(const Checkpoint& input) : input_(input) {}

  StatusOr<std::shared_ptr<checkpoint::InputFile>> Open(const std::string& suffix) override {
    if (suffix != checkpoint::kIndexSuffix) return data_;
    if (!input_.index().empty()) return std::make_shared<MemoryFile>(input_.index());
    checkpoint::TableBuilder table;
    table.Add("", input_.header().SerializeAsString());
    for (const Checkpoint::Entry& entry : input_.entry())
      table.Add(entry.key(), entry.value().SerializeAsString());
    return std::make_shared<MemoryFile>(std::move(table).Finish());
  }

 private:
  const Checkpoint& input_;
  const std::shared_ptr<MemoryFile> data_ = std::make_shared<MemoryFile>(input_.data());
};

Status RunCheckpoint(const Checkpoint& input) {
  return WithBoundedMemory([&](Allocator& allocator) -> Status {
    EAGERD_ASSIGN_OR_RETURN(const auto slice, TensorSlice::Parse(input.slice()));
    CheckpointFiles files(input);
    const Cancellation never;
    checkpoint::ReadBudget budget(allocator, kMemoryLimit, never);
    EAGERD_ASSIGN_OR_RETURN(checkpoint::Reader reader, checkpoint::Reader::Open(files, budget));
    Status outcome;
    for (const auto& [name, entry] : reader.index().entries) {
      const auto dtype = static_cast<DType>(entry.dtype());
      outcome.Update(RequireNotInternal(reader.Read(name, dtype).status()));
      if (!slice || name.starts_with('\0')) continue;  // That is the key of a saved slice.
      const StatusOr<Tensor> part = reader.Read(name, dtype, slice);
      Require(!part.ok() || part->shape() == slice->shape(), "a slice has the shape asked for");
      outcome.Update(RequireNotInternal(part.status()));
    }
    return outcome;
  });
}

// Each tensor is saved whole, and the matrices also as two halves of a larger one.
void AddCheckpointSeeds(const Tensor& tensor, bool in_halves, Inputs& seeds) {
  MemoryFile data;
  checkpoint::Writer writer(data);
  const std::vector<const char*> slices =
      in_halves ? std::vector{"4 3 0,2:-", "4 3 2,2:-"} : std::vector{""};
  for (const char* slice : slices) {
    Require(writer.Add("name", TensorSlice::Parse(slice).value(), tensor, AlreadyOnHost).ok(),
            "a seed can be saved");
  }
  const checkpoint::Index index = std::move(writer).Finish();
  Checkpoint seed;
  seed.set_data(data.bytes());
  if (in_halves) seed.set_slice("4 3 1,2:1,2");
  seed.set_index(index.Serialize());
  seeds.push_back(seed.SerializeAsString());
  seed.clear_index();
  seed.mutable_header()->set_num_shards(1);
  for (const auto& [key, value] : index.entries) {
    Checkpoint::Entry& entry = *seed.add_entry();
    entry.set_key(key);
    *entry.mutable_value() = value;
  }
  seeds.push_back(seed.SerializeAsString());
}

Inputs CheckpointSeeds() {
  Inputs seeds;
  for (const Tensor& tensor : SampleTensors()) {
    AddCheckpointSeeds(tensor, /*in_halves=*/false, seeds);
    if (tensor.shape().rank() == 2) AddCheckpointSeeds(tensor, /*in_halves=*/true, seeds);
  }
  return seeds;
}

const Registration kCheckpoint("checkpoint",
                               {Parsed<Checkpoint, RunCheckpoint>, "Checkpoint", CheckpointSeeds});

}  // namespace
}  // namespace eagerd::parsers
