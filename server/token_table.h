// The tokens that a worker accepts.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "wire/token_file.h"

namespace eagerd {

struct TokenSummary {
  uint64_t version = 0;  // Rises from 1 with each change.
  std::set<std::string> names;
};

// It reads its file at each use, which costs little beside a call. A change that makes the file
// unusable is logged, and leaves the old tokens in force. Thread-safe.
class TokenTable {
 public:
  static StatusOr<std::unique_ptr<TokenTable>> Open(std::string path);

  // The name that the file gives `token`, which is empty if it gives none. The time that this takes
  // tells nothing of the file's tokens.
  std::optional<std::string> NameOf(std::string_view token);
  // The first token whose name `is_wanted`.
  std::optional<std::string> Find(absl::FunctionRef<bool(const std::string&)> is_wanted);
  TokenSummary Summarise();

 private:
  using Digest = std::array<unsigned char, 32>;
  struct Entry {
    NamedToken named;
    Digest digest;
  };

  explicit TokenTable(std::string path) : path_(std::move(path)) {}
  static std::optional<Digest> DigestOf(std::string_view token);

  // These need mutex_.
  Status Adopt(const StatusOr<std::string>& text);
  void Refresh();

  const std::string path_;
  std::mutex mutex_;
  StatusOr<std::string> last_read_;
  std::vector<Entry> entries_;
  uint64_t version_ = 0;
};

}  // namespace eagerd
