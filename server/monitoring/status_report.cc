#include "server/monitoring/status_report.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "server/device_report.h"
#include "server/logging.h"

namespace eagerd {
namespace {

constexpr int kMostOpsShown = 10;

// The first row is the heading.
using Table = std::vector<std::vector<std::string>>;

// Empty if there is only the heading.
std::string FormatTable(Table table) {
  if (table.size() < 2) return "";
  std::vector<size_t> widths(table.front().size());
  for (auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = EscapeText(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text = "\n";
  for (auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (i + 1 < row.size()) row[i].resize(widths[i] + 2, ' ');
      text += row[i];
    }
    text += '\n';
  }
  return text;
}

std::string FormatAge(uint64_t seconds) { return absl::FormatDuration(absl::Seconds(seconds)); }

std::string FormatNanos(uint64_t nanos) {
  auto amount = static_cast<double>(nanos) / 1000;
  const char* unit = "us";
  for (const char* larger : {"ms", "s"}) {
    if (amount < 1000) break;
    amount /= 1000;
    unit = larger;
  }
  return absl::StrFormat("%.1f %s", amount, unit);
}

Table DeviceTable(const v1::WorkerStatus& status) {
  Table table = {{"DEVICE", "MEMORY", "LIMIT", "HEALTH"}};
  for (const v1::WorkerStatus::Device& device : status.devices()) {
    table.push_back({device.name(), FormatBytes(device.memory_in_use()),
                     FormatBytes(device.memory_limit()),
                     device.failure().empty() ? "ok" : device.failure()});
  }
  return table;
}

const char* ProtocolOf(const v1::WorkerStatus::Session& session) {
  if (session.is_pjrt()) return "pjrt";
  return session.is_stock() ? "tensorflow" : "eagerd";
}

Table SessionTable(const v1::WorkerStatus& status) {
  Table table = {{"SESSION", "CLIENT", "PROTOCOL", "TASK", "AGE", "HANDLES", "MEMORY", "OPS",
                  "FAILED", "BUSY"}};
  for (const v1::WorkerStatus::Session& session : status.sessions()) {
    table.push_back({Cat(session.number()), session.client(), ProtocolOf(session), session.task(),
                     FormatAge(session.age_secs()), Cat(session.handles()),
                     FormatBytes(session.memory()), Cat(session.ops()), Cat(session.failed_ops()),
                     FormatNanos(session.busy_nanos())});
  }
  return table;
}

Table OpTable(const v1::WorkerStatus& status) {
  Table table = {{"OP", "COUNT", "BUSY", "MEAN"}};
  for (int i = 0; i < std::min(status.ops_size(), kMostOpsShown); ++i) {
    const v1::WorkerStatus::Op& op = status.ops(i);
    table.push_back({op.name(), Cat(op.count()), FormatNanos(op.busy_nanos()),
                     FormatNanos(op.busy_nanos() / std::max<uint64_t>(op.count(), 1))});
  }
  return table;
}

const char* StateOf(const v1::WorkerStatus& status) {
  if (status.is_draining()) return "draining";
  const auto works = [](const auto& device) { return device.failure().empty(); };
  return std::all_of(status.devices().begin(), status.devices().end(), works) ? "serving"
                                                                              : "unhealthy";
}

}  // namespace

std::string ReportStatus(const std::string& address, const v1::WorkerStatus& status) {
  const int64_t hidden = int64_t{status.open_sessions()} - status.sessions_size();
  return Cat("eagerd ", EscapeText(status.version()), " at ", address, ": ", StateOf(status),
             ", up ", FormatAge(status.uptime_secs()), ", open sessions: ", status.open_sessions(),
             hidden > 0 ? Cat(" (", hidden, " of other identities)") : "", "\n",
             FormatTable(DeviceTable(status)), FormatTable(SessionTable(status)),
             FormatTable(OpTable(status)));
}

}  // namespace eagerd
