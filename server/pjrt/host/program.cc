#include "server/pjrt/host/program.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "eagerd/xla/hlo.pb.h"
#include "server/pjrt/host/compile_options.h"
#include "wire/pjrt/shapes.h"

namespace eagerd::pjrt {
namespace {

constexpr int kTupleType = 13;

bool IsPythonCallback(const xla::Instruction& instruction) {
  const std::string& target = instruction.custom_call_target();
  return absl::StrContains(target, "python") && absl::StrContains(target, "callback");
}

// Such a program would wait for ever, or call an address of the client's process.
Status CheckNeedsNoClient(const xla::Module& module) {
  for (const xla::Module::Computation& computation : module.computations()) {
    for (const xla::Instruction& instruction : computation.instructions()) {
      if (IsPythonCallback(instruction))
        return Unimplemented("a Python callback cannot run on an eagerd worker");
      if (instruction.is_host_transfer() || instruction.opcode() == "infeed" ||
          instruction.opcode() == "outfeed") {
        return Unimplemented(
            "a PJRT program on an eagerd worker cannot exchange data with its "
            "client while it runs, as its '",
            instruction.opcode(), "' would");
      }
    }
  }
  return OkStatus();
}

Status DescribeShape(const xla::Shape& shape, pb::Shape& out) {
  const int type = TypeOfPrimitive(shape.primitive_type());
  if (type == 0) {
    return Unimplemented("an argument or result has XLA's type ", shape.primitive_type(),
                         ", which eagerd does not carry");
  }
  if (std::ranges::count(shape.is_dynamic(), true) > 0)
    return Unimplemented("an argument or result has a dynamic size, which eagerd does not carry");
  out = RowMajorShape(type, shape.dims());
  if (shape.has_layout()) *out.mutable_minor_to_major() = shape.layout().minor_to_major();
  return OkStatus();
}

// PJRT has no call that tells which arguments are donated, so this reads the program itself.
Status DescribeSignature(const std::string& optimized, pb::Executable& out) {
  xla::ConfiguredModule parsed;
  if (!parsed.ParseFromString(optimized) || !parsed.module().has_signature())
    return Internal("cannot read the program that the plugin has compiled");
  const xla::Module& module = parsed.module();
  EAGERD_RETURN_IF_ERROR(CheckNeedsNoClient(module));
  for (const xla::Shape& parameter : module.signature().parameters())
    EAGERD_RETURN_IF_ERROR(DescribeShape(parameter, *out.add_parameters()));
  const xla::Shape& result = module.signature().result();
  if (result.primitive_type() != kTupleType)
    EAGERD_RETURN_IF_ERROR(DescribeShape(result, *out.add_outputs()->mutable_shape()));
  for (const xla::Shape& output : result.tuple())
    EAGERD_RETURN_IF_ERROR(DescribeShape(output, *out.add_outputs()->mutable_shape()));
  std::set<uint32_t> donated;
  for (const xla::Module::Aliases::Entry& alias : module.aliases().entries())
    donated.insert(alias.parameter());
  out.mutable_donated()->Add(donated.begin(), donated.end());
  return OkStatus();
}

StatusOr<c::Client_Compile> Load(const Plugin& plugin, const c::Program& source,
                                 const std::string& options) {
  const auto load = [&](const std::string& chosen) {
    return plugin.Call(c::Client_Compile{.client = plugin.client(),
                                         .program = &source,
                                         .compile_options = chosen.data(),
                                         .compile_options_size = chosen.size()});
  };
  if (plugin.platform().name() != "cpu") return load(options);
  const StatusOr<c::Client_Compile> loaded = load(WithoutXnnpack(options));
  // Only its refusal tells that a plugin has no such option.
  return absl::StrContains(loaded.status().message(), kXnnpackOption) ? load(options) : loaded;
}

Status ExplainCustomCall(const Status& status) {
  const auto says = [&](const char* words) { return absl::StrContains(status.message(), words); };
  if (!says(" registered ") || !(says("FFI handler") || says("custom call"))) return status;
  return Annotate(status,
                  "the program has a custom call that the worker's XLA lacks; handlers and "
                  "callbacks of the client's process cannot run there");
}

}  // namespace

StatusOr<std::unique_ptr<Program>> Program::Compile(const Plugin& plugin,
                                                    const pb::Compile& compile,
                                                    std::string_view code, pb::Reply& reply) {
  const std::string& format = compile.format();
  // "hlo_with_config" would bring debug options of its own.
  if (format != "mlir" && format != "hlo")
    return InvalidArgument("a program's format must be 'mlir' or 'hlo'");
  EAGERD_ASSIGN_OR_RETURN(const std::string options,
                          VetCompileOptions(compile.options(), plugin.platform()));
  const Padded source(c::Program{.code = const_cast<char*>(code.data()),
                                 .code_size = code.size(),
                                 .format = format.data(),
                                 .format_size = format.size()});
  const StatusOr<c::Client_Compile> compiled = Load(plugin, source.fields, options);
  EAGERD_RETURN_IF_ERROR(ExplainCustomCall(compiled.status()));
  auto program = std::make_unique<Program>(plugin, compiled->executable);
  pb::Executable& described = *reply.mutable_executable();
  EAGERD_RETURN_IF_ERROR(program->Describe(described));
  EAGERD_ASSIGN_OR_RETURN(*reply.mutable_content(), program->OptimizedProgram());
  EAGERD_RETURN_IF_ERROR(DescribeSignature(reply.content(), described));
  EAGERD_RETURN_IF_ERROR(program->DescribeOutputMemories(described));
  return program;
}

Program::~Program() {
  if (executable_ != nullptr)
    plugin_.Call(c::Executable_Destroy{.executable = executable_}).IgnoreError();
  plugin_.Call(c::LoadedExecutable_Destroy{.executable = loaded_}).IgnoreError();
}

Status Program::Describe(pb::Executable& out) {
  EAGERD_ASSIGN_OR_RETURN(
      const auto inner,
      plugin_.Call(c::LoadedExecutable_GetExecutable{.loaded_executable = loaded_}));
  executable_ = inner.executable;
  EAGERD_ASSIGN_OR_RETURN(const auto name,
                          plugin_.Call(c::Executable_Name{.executable = executable_}));
  out.set_name(name.executable_name, name.executable_name_size);
  EAGERD_ASSIGN_OR_RETURN(const auto replicas,
                          plugin_.Call(c::Executable_NumReplicas{.executable = executable_}));
  out.set_num_replicas(replicas.num_replicas);
  EAGERD_ASSIGN_OR_RETURN(const auto partitions,
                          plugin_.Call(c::Executable_NumPartitions{.executable = executable_}));
  out.set_num_partitions(partitions.num_partitions);
  EAGERD_ASSIGN_OR_RETURN(const auto outputs,
                          plugin_.Call(c::Executable_NumOutputs{.executable = executable_}));
  num_outputs_ = outputs.num_outputs;
  EAGERD_ASSIGN_OR_RETURN(
      const auto used, plugin_.Call(c::LoadedExecutable_AddressableDevices{.executable = loaded_}));
  num_devices_ = used.num_addressable_devices;
  for (c::Device* device : absl::MakeSpan(used.addressable_devices, num_devices_))
    out.add_devices(std::ranges::find(plugin_.devices(), device) - plugin_.devices().begin());

  // A plugin may lack these two.
  if (const auto code =
          plugin_.Call(c::Executable_SizeOfGeneratedCodeInBytes{.executable = executable_});
      code.ok()) {
    out.set_code_bytes(code->size_in_bytes);
  }
  if (const auto print = plugin_.Call(c::Executable_Fingerprint{.executable = executable_});
      print.ok()) {
    out.set_fingerprint(print->executable_fingerprint, print->executable_fingerprint_size);
  }
  return OkStatus();
}

StatusOr<std::string> Program::OptimizedProgram() const {
  Padded program(c::Program{});
  const c::Executable_OptimizedProgram ask = {.executable = executable_,
                                              .program = &program.fields};
  EAGERD_RETURN_IF_ERROR(plugin_.Call(ask).status());  // With no room, it gives the size.
  if (std::string_view(program.fields.format, program.fields.format_size) != "hlo_with_config")
    return Unimplemented("the plugin does not give its compiled programs as HLO");
  std::string code(program.fields.code_size, '\0');
  program.fields.code = code.data();
  EAGERD_RETURN_IF_ERROR(plugin_.Call(ask).status());
  return code;
}

Status Program::DescribeOutputMemories(pb::Executable& out) const {
  if (num_outputs_ != out.outputs_size()) {
    return Internal("the plugin counts ", num_outputs_, " results of a program that has ",
                    out.outputs_size());
  }
  const auto kinds = plugin_.Call(c::Executable_OutputMemoryKinds{.executable = executable_});
  const pb::Platform& platform = plugin_.platform();
  for (int i = 0; i < out.outputs_size(); ++i) {
    out.mutable_outputs(i)->set_memory_kind(
        kinds.ok() && i < kinds->num_outputs
            ? std::string(kinds->memory_kinds[i], kinds->memory_kind_sizes[i])
            : platform.memories(platform.devices(0).default_memory()).kind());
  }
  return OkStatus();
}

Status Program::GetMemoryStats(pb::Reply& reply) const {
  Padded stats(c::Executable_GetCompiledMemoryStats{.executable = executable_});
  EAGERD_RETURN_IF_ERROR(plugin_.Invoke(c::Function::Executable_GetCompiledMemoryStats, &stats));
  reply.mutable_figures()->Add(stats.fields.figures.begin(), stats.fields.figures.end());
  reply.add_figures(stats.newer_fields[0]);  // The peak.
  return OkStatus();
}

Status Program::GetCostAnalysis(pb::Reply& reply) const {
  EAGERD_ASSIGN_OR_RETURN(const auto costs,
                          plugin_.Call(c::Executable_GetCostAnalysis{.executable = executable_}));
  EncodeValues(costs.properties, costs.num_properties, *reply.mutable_values());
  return OkStatus();
}

}  // namespace eagerd::pjrt
