#include "server/monitoring/worker_metrics.h"

#include <prometheus/metric_family.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <limits>

#include "runtime/core/version.h"
#include "runtime/exec/table_statistics.h"
#include "wire/traffic.h"

namespace eagerd {
namespace {

using ::prometheus::ClientMetric;
using ::prometheus::MetricType;
using Families = std::vector<prometheus::MetricFamily>;

double Seconds(std::chrono::duration<double> duration) { return duration.count(); }

// Adds a family, and then its series.
class Family {
 public:
  Family(Families& families, MetricType type, const char* name, const char* help,
         const char* label = nullptr)
      : families_(families), index_(families.size()), label_(label) {
    families.push_back({name, help, type});
  }

  template <typename Number>
  void Add(Number value, std::string_view label_value = {}) {
    ClientMetric& series = families_[index_].metric.emplace_back();
    if (label_ != nullptr) series.label.push_back({label_, std::string(label_value)});
    series.counter.value = series.gauge.value = static_cast<double>(value);
  }

 private:
  Families& families_;
  const size_t index_;
  const char* const label_;
};

ClientMetric LatencyHistogram(const OpTotals& totals) {
  ClientMetric series;
  ClientMetric::Histogram& histogram = series.histogram;
  for (size_t i = 0; i < totals.latencies.size(); ++i) {
    histogram.sample_count += totals.latencies[i];
    histogram.bucket.push_back({histogram.sample_count,
                                i < OpTotals::kBucketMicros.size()
                                    ? Seconds(std::chrono::microseconds(OpTotals::kBucketMicros[i]))
                                    : std::numeric_limits<double>::infinity()});
  }
  histogram.sample_sum = Seconds(totals.Sum().time);
  return series;
}

void CollectOps(OpTotals totals, Families& families) {
  Family counts(families, MetricType::Counter, "eagerd_ops_total", "Ops that have run", "op");
  Family times(families, MetricType::Counter, "eagerd_op_seconds_total",
               "Time spent running ops; sampled for small ones", "op");
  for (const auto& [name, op] : totals.ops) {
    counts.Add(op.count, name);
    times.Add(Seconds(op.time), name);
  }
  families.push_back({"eagerd_op_duration_seconds",
                      "How long an op took; sampled for small ones",
                      MetricType::Histogram,
                      {LatencyHistogram(totals)}});
  // Each code is there from the start, or a rate would miss its first error.
  Family errors(families, MetricType::Counter, "eagerd_op_errors_total", "Ops that have failed",
                "code");
  for (int number = 1; number <= static_cast<int>(absl::StatusCode::kUnauthenticated); ++number) {
    const auto code = static_cast<absl::StatusCode>(number);
    errors.Add(totals.failures[code], absl::StatusCodeToString(code));
  }
}

void CollectTables(Families& families) {
  const auto counter = [&](const char* name, const char* help) {
    return Family(families, MetricType::Counter, name, help, "table");
  };
  Family lookups = counter("eagerd_embedding_lookups_total", "Lookups in a sharded table");
  Family updates = counter("eagerd_embedding_updates_total", "Updates of a sharded table");
  Family errors = counter("eagerd_embedding_errors_total", "Lookups and updates that have failed");
  Family times = counter("eagerd_embedding_seconds_total", "Time spent in lookups and updates");
  Family ids = counter("eagerd_embedding_ids_total", "Their ids, less padding");
  Family rows = counter("eagerd_embedding_rows_total", "Rows that the shards gave or took");
  for (const auto& [name, table] : TableStatistics::Global().Totals()) {
    lookups.Add(table.lookups, name);
    updates.Add(table.updates, name);
    errors.Add(table.failures, name);
    times.Add(Seconds(table.time), name);
    ids.Add(table.ids, name);
    rows.Add(table.rows, name);
  }
}

void CollectSessions(const SessionRegistry& sessions, Families& families) {
  Family open(families, MetricType::Gauge, "eagerd_sessions", "Open sessions", "protocol");
  Family opened(families, MetricType::Counter, "eagerd_sessions_opened_total",
                "Sessions that have been opened", "protocol");
  for (const auto& [protocol, name] : {std::pair(SessionRegistry::Protocol::kEagerd, "eagerd"),
                                       {SessionRegistry::Protocol::kStock, "tensorflow"},
                                       {SessionRegistry::Protocol::kPjrt, "pjrt"}}) {
    const SessionRegistry::Counts counts = sessions.CountsOf(protocol);
    open.Add(counts.open, name);
    opened.Add(counts.opened, name);
  }
  Family(families, MetricType::Gauge, "eagerd_draining", "1 once SIGTERM has come")
      .Add(sessions.is_draining());
}

void CollectDevices(const std::vector<Device*>& devices, Families& families) {
  Family used(families, MetricType::Gauge, "eagerd_device_memory_bytes", "Memory in use", "device");
  Family limit(families, MetricType::Gauge, "eagerd_device_memory_limit_bytes",
               "The most memory that may be in use", "device");
  Family healthy(families, MetricType::Gauge, "eagerd_device_healthy", "0 after a fatal error",
                 "device");
  for (Device* device : devices) {
    const std::string name = Cat(device->info().type, ":", device->info().index);
    used.Add(device->allocator().bytes_in_use(), name);
    limit.Add(device->allocator().byte_limit(), name);
    healthy.Add(device->Health().ok(), name);
  }
}

void CollectTraffic(Families& families) {
  Family received(families, MetricType::Counter, "eagerd_received_bytes_total",
                  "Bytes from clients and peers", "transport");
  Family sent(families, MetricType::Counter, "eagerd_sent_bytes_total",
              "Bytes to clients and peers", "transport");
  for (const auto& [traffic, name] :
       {std::pair(&grpc_traffic, "grpc"), {&shared_memory_traffic, "shared_memory"}}) {
    received.Add(traffic->received.load(), name);
    sent.Add(traffic->sent.load(), name);
  }
}

void CollectProcess(Families& families) {
  Family(families, MetricType::Gauge, "eagerd_build_info", "Always 1", "version")
      .Add(1, EAGERD_VERSION);
  Family(families, MetricType::Counter, "process_cpu_seconds_total", "User and system time")
      .Add(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  if (std::ifstream statm("/proc/self/statm"); statm >> mapped_pages >> resident_pages) {
    Family(families, MetricType::Gauge, "process_resident_memory_bytes", "Resident memory")
        .Add(resident_pages * sysconf(_SC_PAGESIZE));
  }
}

}  // namespace

std::vector<prometheus::MetricFamily> WorkerMetrics::Collect() const {
  Families families;
  CollectOps(worker_.sessions().TotalOps(), families);
  CollectTables(families);
  CollectSessions(worker_.sessions(), families);
  CollectDevices(worker_.devices(), families);
  CollectTraffic(families);
  CollectProcess(families);
  return families;
}

}  // namespace eagerd
