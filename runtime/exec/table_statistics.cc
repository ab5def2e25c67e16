#include "runtime/exec/table_statistics.h"

namespace eagerd {

TableStatistics& TableStatistics::Global() {
  static auto* const statistics = new TableStatistics;
  return *statistics;
}

void TableStatistics::Add(const std::string& table, const TableTotals& more) {
  const std::lock_guard lock(mutex_);
  const bool has_room = totals_.size() - 2 < kMaxNames || totals_.contains(table);
  TableTotals& totals = totals_[table.empty() ? kUnnamed : (has_room ? table : kOthers)];
  totals.lookups += more.lookups;
  totals.updates += more.updates;
  totals.failures += more.failures;
  totals.ids += more.ids;
  totals.rows += more.rows;
  totals.time += more.time;
}

std::map<std::string, TableTotals> TableStatistics::Totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

}  // namespace eagerd
