#include "client/presence.h"

#include <openssl/crypto.h>

#include <cstdlib>
#include <set>

#include "absl/time/clock.h"
#include "client/fork.h"
#include "eagerd/v1/presence.pb.h"
#include "wire/channel.h"

namespace eagerd {
namespace {

constexpr absl::Duration kHeartbeatTimeout = absl::Seconds(20);
constexpr absl::Duration kReportTimeout = absl::Seconds(1);

// The sessions whose workers cannot see this process, and would take its end for a cut.
struct Unseen {
  static Unseen& Global() {
    static auto* const global = new Unseen;
    return *global;
  }

  std::mutex mutex;
  std::set<ResumableStream*> streams;
  bool is_hooked = false;
};

void Report(ResumableStream& stream, const v1::ExitReport& report, absl::Duration timeout) {
  const std::shared_ptr<grpc::Channel> channel = stream.channel();
  tf::Empty response;
  if (channel != nullptr)
    CallUnary(*channel, kReportExitMethod, report, response, timeout).IgnoreError();
}

// A program that is killed can say nothing, but the next one to run in its place can.
void ReportOthers(ResumableStream& stream, const v1::Reply& opened) {
  v1::ExitReport report;
  for (const v1::Process& process : opened.cut_off()) {
    if (LocalProcess::IsGone(process)) *report.add_processes() = process;
  }
  if (report.processes_size() > 0) Report(stream, report, kReportTimeout);
}

// The sessions go on until the process ends, so what runs later in its exit can still use them.
void ReportOwnExit() {
  if (IsForkedChild()) return;
  CatchExceptions([] {
    v1::ExitReport report;
    *report.add_processes() = LocalProcess::DescribeSelf();
    const absl::Time deadline = absl::Now() + kReportTimeout;
    const std::lock_guard lock(Unseen::Global().mutex);
    for (ResumableStream* stream : Unseen::Global().streams)
      Report(*stream, report, deadline - absl::Now());
    return OkStatus();
  }).IgnoreError();
}

}  // namespace

Presence::Presence(ResumableStream& stream, const v1::Open& open, const v1::Reply& opened)
    : stream_(stream) {
  ReportOthers(stream, opened);
  Unseen& unseen = Unseen::Global();
  const std::lock_guard lock(unseen.mutex);
  std::set<ResumableStream*> own;  // Once the thread runs, nothing here may throw.
  if (stream.is_resumable() && open.process().place() != opened.process().place()) {
    own.insert(&stream);
    if (!std::exchange(unseen.is_hooked, true)) {
      // OpenSSL cleans up at exit too, which must come after the report even if TLS is used later.
      OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CRYPTO_STRINGS, nullptr);
      std::atexit(ReportOwnExit);
    }
  }
  if (open.heartbeat_period_ms() > 0) {
    heart_ = std::thread(&Presence::Beat, this, opened.resume_secret(),
                         std::chrono::milliseconds(open.heartbeat_period_ms()), stop_.get_future());
  }
  unseen.streams.merge(own);
}

Presence::~Presence() {
  stop_.set_value();
  if (heart_.joinable()) heart_.join();
  const std::lock_guard lock(Unseen::Global().mutex);
  Unseen::Global().streams.erase(&stream_);
}

void Presence::Beat(const std::string& secret, std::chrono::milliseconds period,
                    const std::future<void>& stopped) {
  while (stopped.wait_for(period) == std::future_status::timeout) {
    const Status status = CatchExceptions([&] {
      const std::shared_ptr<grpc::Channel> channel = stream_.channel();
      if (channel == nullptr) return OkStatus();  // Resuming counts as a heartbeat.
      v1::HeartbeatRequest request;
      request.set_secret(secret);
      tf::Empty response;
      return CallUnary(*channel, kHeartbeatMethod, request, response, kHeartbeatTimeout);
    });
    // The worker is an older one, or no longer has the session.
    if (absl::IsUnimplemented(status) || absl::IsAborted(status) || absl::IsNotFound(status))
      return;
  }
}

}  // namespace eagerd
