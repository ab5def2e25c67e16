// LevelDB's file of sorted keys and values, which a checkpoint's index is:
//
//   block of entries ... | an empty block | block of the entry blocks' places | footer
//
// LevelDB's own reader is not used, since it allocates whatever size a damaged file claims.
#pragma once

#include "absl/functional/function_ref.h"
#include "runtime/checkpoint/file.h"

namespace eagerd::checkpoint {

using EntryVisitor = absl::FunctionRef<Status(std::string_view key, std::string_view value)>;

// Visits every entry, in rising order of keys. Blocks may be compressed with Snappy. A key can take
// far more room than it does in the file, so the visitor must pay for each.
Status ReadTable(const InputFile& file, const ReadBudget& budget, EntryVisitor visit);

class TableBuilder {
 public:
  // Keys must rise.
  void Add(std::string_view key, std::string_view value);
  // The file's bytes.
  std::string Finish() &&;

 private:
  struct Block {
    void Add(std::string_view key, std::string_view value);

    std::string entries;
    std::string restarts;  // The offsets of the entries that spell out their whole key.
    std::string last_key;
    int count = 0;
  };

  // Empties the block, and returns its encoded place.
  std::string Write(Block& block);
  void FlushEntries();

  std::string file_;
  Block entries_;
  Block places_;
};

}  // namespace eagerd::checkpoint
