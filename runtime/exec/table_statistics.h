// What the ShardedEmbedding ops that this process has led have done, by table.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace eagerd {

struct TableTotals {
  uint64_t lookups = 0;
  uint64_t updates = 0;
  uint64_t failures = 0;  // Among those.
  uint64_t ids = 0;       // Less padding.
  uint64_t rows = 0;      // That the shards gave or took.
  std::chrono::nanoseconds time{};
};

// Thread-safe.
class TableStatistics {
 public:
  // Clients choose the names. Any beyond the first so many count as kOthers.
  static constexpr size_t kMaxNames = 256;
  static constexpr char kOthers[] = "(other)";
  static constexpr char kUnnamed[] = "(unnamed)";

  static TableStatistics& Global();

  // An empty name counts as kUnnamed.
  void Add(const std::string& table, const TableTotals& more);
  std::map<std::string, TableTotals> Totals() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, TableTotals> totals_ = {{kOthers, {}}, {kUnnamed, {}}};
};

}  // namespace eagerd
