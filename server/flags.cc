#include "server/flags.h"

#include <unistd.h>

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "server/listen_address.h"

namespace eagerd {
namespace {

std::string CheckSeconds(const std::string& text) {
  double seconds = 0;
  const bool fits = absl::SimpleAtod(text, &seconds) && seconds >= 0 && seconds <= 86400;
  return fits ? "" : Cat("'", text, "' is no number of seconds from 0 to 86400");
}

void AddOperationFlags(CLI::App& command, ServeOptions& options) {
  command
      .add_option("--metrics-listen", options.metrics_listen,
                  "Serve Prometheus metrics at http://HOST:PORT/metrics (default: none)")
      ->type_name("HOST:PORT")
      ->envname("EAGERD_METRICS_LISTEN");
  command
      .add_option("--drain-timeout", options.drain_timeout_secs,
                  Cat("How long open sessions may go on after SIGTERM (default: ",
                      options.drain_timeout_secs, ")"))
      ->check(CheckSeconds)
      ->type_name("SECONDS")
      ->envname("EAGERD_DRAIN_TIMEOUT");
}

void AddPjrtFlags(CLI::App& command, WorkerOptions& options) {
  command
      .add_option("--pjrt-plugin", options.pjrt_plugin,
                  "XLA's PJRT plugin, which runs the programs of JAX clients (default: none)")
      ->type_name("PATH")
      ->envname("EAGERD_PJRT_PLUGIN");
  command
      .add_option("--pjrt-option", options.pjrt_options,
                  "An option for that plugin's clients, such as cpu_device_count=2; repeat it, or "
                  "separate options by ','")
      ->type_name("NAME=VALUE")
      ->envname("EAGERD_PJRT_OPTION")
      ->delimiter(',')
      ->allow_extra_args(false);
}

// "--max-calls" gives "EAGERD_MAX_CALLS".
std::string VariableOf(const std::string& flag) {
  return "EAGERD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag.substr(2), {{"-", "_"}}));
}

void AddAccessFlags(CLI::App& command, AccessOptions& options) {
  const auto add_file = [&](const std::string& flag, std::string& path, const char* help) {
    // An empty value, as from an unset shell variable, must not quietly leave the worker open.
    const auto is_named = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
    command.add_option(flag, path, help)
        ->check(is_named)
        ->type_name("FILE")
        ->envname(VariableOf(flag))
        ->group("Access");
  };
  add_file("--tls-cert", options.tls_cert, "Serve TLS with this certificate and its chain, in PEM");
  add_file("--tls-key", options.tls_key, "The certificate's private key");
  add_file("--tls-client-ca", options.tls_client_ca,
           "Require a client certificate from one of these authorities");
  add_file("--tls-ca", options.tls_ca,
           "Dial peers with TLS, trusting these authorities (default: --tls-client-ca)");
  add_file("--token-file", options.token_file,
           "Require a bearer token from this file: one token, or lines of NAME TOKEN");
  const auto add_list = [&](const std::string& flag, std::vector<std::string>& list,
                            const char* type, const char* help) {
    command.add_option(flag, list, help)
        ->type_name(type)
        ->envname(VariableOf(flag))
        ->delimiter(',')
        ->allow_extra_args(false)
        ->group("Access");
  };
  add_list("--worker-identity", options.worker_identities, "NAME",
           "Identities that may act for any other, as peers do (default: worker)");
  add_list("--allow-peer", options.allowed_peers, "PATTERN",
           "Addresses beyond its own cluster that clients may make the worker dial, such as "
           "host:2222, *.example.org:* or 10.0.0.0/8:*");
}

void AddLimitFlag(CLI::App& command, const std::string& flag, uint64_t& limit, bool is_bytes,
                  const std::string& help) {
  CLI::Option& option = *command.add_option(flag, limit, help);
  if (is_bytes) option.transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""));
  option.check(CLI::Range(int64_t{1}, INT64_MAX).description(""))
      ->type_name(is_bytes ? "SIZE" : "N")
      ->envname(VariableOf(flag))
      ->group("Limits");
}

void AddLimitFlags(CLI::App& command, ClientLimits& limits) {
  AddLimitFlag(command, Cat("--cpu-memory-limit", kPerIdentity), limits.cpu_memory_per_identity,
               /*is_bytes=*/true, "Host memory for the tensors of one identity");
  AddLimitFlag(command, Cat("--gpu-memory-limit", kPerIdentity), limits.gpu_memory_per_identity,
               /*is_bytes=*/true, "Memory on each GPU for the tensors of one identity");
  for (size_t i = 0; i < kLimitKinds.size(); ++i) {
    const LimitKind& kind = kLimitKinds[i];
    const std::string usual =
        kind.is_bytes ? Cat(kind.default_overall >> 30, "GiB") : Cat(kind.default_overall);
    AddLimitFlag(command, kind.flag, limits.overall[i], kind.is_bytes,
                 Cat("The most ", kind.what, " (default: ", usual, ")"));
    AddLimitFlag(command, Cat(kind.flag, kPerIdentity), limits.per_identity[i], kind.is_bytes,
                 "The same for one identity");
  }
  command
      .add_option(
          "--max-call-depth", limits.call_depth,
          Cat("How deep calls of functions may nest (default and most: ", kMaxCallDepth, ")"))
      ->check(CLI::Range(1, kMaxCallDepth).description(""))
      ->type_name("N")
      ->envname("EAGERD_MAX_CALL_DEPTH")
      ->group("Limits");
}

}  // namespace

void TrimVariables() {
  std::vector<std::string> variables;  // Copies, since setenv may move the originals.
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with("EAGERD_")) variables.emplace_back(*entry);
  }
  for (const std::string& variable : variables) {
    const size_t equals = variable.find('=');
    if (equals == std::string::npos) continue;
    std::string value = variable.substr(equals + 1);
    absl::StripAsciiWhitespace(&value);
    setenv(variable.substr(0, equals).c_str(), value.c_str(), /*replace=*/1);
  }
}

void AddLogFlags(CLI::App& command, LogOptions& log) {
  command.add_option("--log-level", log.level, "debug, info (the default), warning or error")
      ->transform(
          CLI::IsMember({"debug", "info", "warning", "error"}, CLI::ignore_case).description(""))
      ->type_name("LEVEL")
      ->envname("EAGERD_LOG_LEVEL");
  command.add_option("--log-format", log.format, "text (the default), or json: an object a line")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case).description(""))
      ->type_name("FORMAT")
      ->envname("EAGERD_LOG_FORMAT");
}

void AddWorkerFlags(CLI::App& command, WorkerOptions& options, LogOptions& log) {
  command
      .add_option("--plugins", options.plugins,
                  "Support libraries, such as cpu.blas=onednn,cpu.dnn=eigen")
      ->type_name("CHOICES")
      ->envname("EAGERD_PLUGINS")
      ->delimiter(',')
      ->join(',');
  command
      .add_option("--plugin-library", options.plugin_libraries,
                  "A shared library with plugins of your own; repeat it, or separate paths by ':'")
      ->type_name("PATH")
      ->envname("EAGERD_PLUGIN_LIBRARY")
      ->delimiter(':')
      ->allow_extra_args(false);
  command
      .add_option("--cpu-threads", options.cpu.threads,
                  "Threads for CPU kernels (default: one per core)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N")
      ->envname("EAGERD_CPU_THREADS");
  command
      .add_option("--cpu-memory-limit", options.cpu.memory_limit,
                  "Host memory for tensors, such as 8GiB (default: 90% of all)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE")
      ->envname("EAGERD_CPU_MEMORY_LIMIT");
  command
      .add_option(
          "--gpu-memory-limit", options.gpu_memory_limit,
          "Memory for tensors on each GPU, such as 20GiB (default: nearly all that is free)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE")
      ->envname("EAGERD_GPU_MEMORY_LIMIT");
  command
      .add_flag("--tf32", options.tf32,
                "Let a GPU multiply and convolve float32 as TensorFloat-32: faster, less exact")
      ->envname("EAGERD_TF32");
  AddLogFlags(command, log);
}

void AddServeFlags(CLI::App& command, ServeOptions& options) {
  AddAccessFlags(command, options.access);
  AddLimitFlags(command, options.worker.limits);
  command
      .add_option("--listen", options.listen,
                  Cat("HOST:PORT, [IPV6]:PORT or unix:PATH (default: this task's address in the "
                      "cluster, else ",
                      kDefaultListenAddress, ")"))
      ->type_name("ADDRESS")
      ->envname("EAGERD_LISTEN");
  command
      .add_option("--server-def", options.server_def_path,
                  "A ServerDef in binary, text or JSON form (default: the cluster in TF_CONFIG)")
      ->type_name("FILE")
      ->envname("EAGERD_SERVER_DEF");
  command
      .add_option("--data-dir", options.worker.data_directory,
                  "The folder where clients may save and restore checkpoints (default: none)")
      ->type_name("FOLDER")
      ->envname("EAGERD_DATA_DIR");
  command
      .add_flag("--share-data-dir", options.worker.shares_data_directory,
                "Give every identity all of --data-dir, and not a folder of its own in it")
      ->envname("EAGERD_SHARE_DATA_DIR");
  command
      .add_option("--weight-cache-limit", options.worker.weight_cache_limit,
                  "Host memory for weights that clients may load again (default: a quarter of "
                  "--cpu-memory-limit)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE")
      ->envname("EAGERD_WEIGHT_CACHE_LIMIT");
  AddOperationFlags(command, options);
  AddPjrtFlags(command, options.worker);
  command
      .add_flag("--no-fusion", options.worker.no_fusion,
                "Run every op and node by itself: no fusion, folding or packed weights")
      ->envname("EAGERD_NO_FUSION");
  command
      .add_flag("--no-shared-memory", options.no_shared_memory,
                "Send tensors through a Unix socket, and not through memory shared with the client")
      ->envname("EAGERD_NO_SHARED_MEMORY");
  command
      .add_flag("--no-cuda-graphs", options.worker.no_cuda_graphs,
                "Launch the kernels of a repeated function call one by one")
      ->envname("EAGERD_NO_CUDA_GRAPHS");
  command
      .add_flag("--insecure", options.insecure,
                "Allow an address other than loopback, though it lacks TLS or authentication")
      ->envname("EAGERD_INSECURE");
  command
      .add_option(
          "--parent-fd", options.parent_fd,
          "Write the address to this descriptor once serving; stop when its other end closes")
      ->type_name("FD")
      ->envname("EAGERD_PARENT_FD");
}

}  // namespace eagerd
