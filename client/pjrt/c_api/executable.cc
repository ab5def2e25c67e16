#include "client/pjrt/executable.h"

#include "client/c_api/boundary.h"
#include "client/pjrt/c_api/table.h"

namespace eagerd::pjrt {

// The worker keeps the program while either kind of handle is left.
struct c::Executable {
  std::shared_ptr<pjrt::Executable> shared;
};
struct c::LoadedExecutable {
  std::shared_ptr<pjrt::Executable> shared;
};

namespace {

constexpr std::string_view kOptimizedFormat = "hlo_with_config";

Status CheckProgram(const c::Program* program) {
  EAGERD_REQUIRE_ARGUMENT(program);
  return CheckStructSize("PJRT_Program", program->struct_size, sizeof(c::Program));
}

StatusOr<std::string_view> TextArgument(const char* bytes, size_t size) {
  EAGERD_ASSIGN_OR_RETURN(const auto text, ArrayArgument(bytes, size));
  return std::string_view(text.data(), text.size());
}

Status Compile(c::Client_Compile& call) {
  EAGERD_RETURN_IF_ERROR(CheckProgram(call.program));
  const c::Program& program = *call.program;
  EAGERD_ASSIGN_OR_RETURN(const auto format, TextArgument(program.format, program.format_size));
  EAGERD_ASSIGN_OR_RETURN(const auto code, TextArgument(program.code, program.code_size));
  EAGERD_ASSIGN_OR_RETURN(const auto options,
                          TextArgument(call.compile_options, call.compile_options_size));
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Executable> executable,
                          Executable::Compile(call.client->client, format, code, options));
  call.executable = new c::LoadedExecutable{std::move(executable)};
  return OkStatus();
}

StatusOr<Executable::Call> ReadCall(const c::LoadedExecutable_Execute& call) {
  EAGERD_REQUIRE_ARGUMENT(call.options);
  const c::ExecuteOptions& options = *call.options;
  EAGERD_RETURN_IF_ERROR(
      CheckStructSize("PJRT_ExecuteOptions", options.struct_size, sizeof(options)));
  if (options.num_send_ops != 0 || options.num_recv_ops != 0)
    return Unimplemented("a program on an eagerd worker cannot call back into its client");
  const Executable& executable = *call.executable->shared;
  const size_t devices = call.execute_device != nullptr ? 1 : executable.devices().size();
  const size_t each = executable.info().parameters_size();
  if (call.num_devices != devices || call.num_args != each) {
    return InvalidArgument(executable.info().name(), " takes ", each, " arguments on ", devices,
                           " devices, but got ", call.num_args, " on ", call.num_devices);
  }
  Executable::Call result = {.device = call.execute_device, .launch_id = options.launch_id};
  EAGERD_ASSIGN_OR_RETURN(result.kept, ArrayArgument(options.non_donatable_input_indices,
                                                     options.num_non_donatable_input_indices));
  result.arguments.reserve(devices * each);
  for (size_t i = 0; i < devices; ++i) {
    if (executable.info().outputs_size() > 0) {
      EAGERD_REQUIRE_ARGUMENT(call.output_lists);
      EAGERD_REQUIRE_ARGUMENT(call.output_lists[i]);
    }
    if (each == 0) continue;
    EAGERD_REQUIRE_ARGUMENT(call.argument_lists);
    EAGERD_ASSIGN_OR_RETURN(const auto list, ArrayArgument(call.argument_lists[i], each));
    result.arguments.insert(result.arguments.end(), list.begin(), list.end());
  }
  return result;
}

Status Execute(c::LoadedExecutable_Execute& call) {
  const Executable& executable = *call.executable->shared;
  EAGERD_ASSIGN_OR_RETURN(const Executable::Call checked, ReadCall(call));
  EAGERD_ASSIGN_OR_RETURN(Executable::Results results, executable.Execute(checked));
  for (size_t i = 0; call.device_complete_events != nullptr && i < call.num_devices; ++i) {
    call.device_complete_events[i] =
        new c::Event{executable.client().events(), results.done, /*is_launch=*/true};
  }
  const size_t each = executable.info().outputs_size();
  for (size_t i = 0; i < results.outputs.size(); ++i)
    call.output_lists[i / each][i % each] = results.outputs[i].release();
  return OkStatus();
}

Status GetOptimizedProgram(c::Executable_OptimizedProgram& call) {
  EAGERD_RETURN_IF_ERROR(CheckProgram(call.program));
  c::Program& program = *call.program;
  const Tensor& code = call.executable->shared->optimized();
  Expose(kOptimizedFormat, program.format, program.format_size);
  if (program.code != nullptr) {
    if (program.code_size < code.byte_size())
      return InvalidArgument("the program takes ", code.byte_size(), " bytes, not ",
                             program.code_size);
    std::memcpy(program.code, code.data(), code.byte_size());
  }
  program.code_size = code.byte_size();
  return OkStatus();
}

// Later versions add figures at the end.
Status GetMemoryStats(c::Executable_GetCompiledMemoryStats& call) {
  EAGERD_ASSIGN_OR_RETURN(std::vector<int64_t> figures, call.executable->shared->MemoryStats());
  constexpr size_t kStart = offsetof(c::Executable_GetCompiledMemoryStats, figures);
  figures.resize((call.struct_size - kStart) / sizeof(int64_t));
  std::memcpy(reinterpret_cast<char*>(&call) + kStart, figures.data(),
              figures.size() * sizeof(int64_t));
  return OkStatus();
}

template <typename Arguments>
Status GetFingerprint(Arguments& call) {
  const std::string& fingerprint = call.executable->shared->info().fingerprint();
  if (fingerprint.empty()) return Unimplemented("the worker's plugin gives no fingerprints");
  Expose(fingerprint, call.executable_fingerprint, call.executable_fingerprint_size);
  return OkStatus();
}

void DefineLoadedFunctions(Table& table) {
  table.Define<c::Client_Compile>([](auto& call) { return Compile(call); });
  table.Define<c::LoadedExecutable_Execute>([](auto& call) { return Execute(call); });
  table.DefineWithoutObject<c::LoadedExecutable_Destroy>(
      [](auto& call) { delete call.executable; });
  table.Define<c::LoadedExecutable_Delete>([](auto& call) { call.executable->shared->Delete(); });
  table.Define<c::LoadedExecutable_IsDeleted>(
      [](auto& call) { call.is_deleted = call.executable->shared->is_deleted(); });
  table.Define<c::LoadedExecutable_GetExecutable>(
      [](auto& call) { call.executable = new c::Executable{call.loaded_executable->shared}; });
  table.Define<c::LoadedExecutable_AddressableDevices>([](auto& call) {
    Expose(call.executable->shared->devices(), call.addressable_devices,
           call.num_addressable_devices);
  });
  table.Define<c::LoadedExecutable_Fingerprint>([](auto& call) { return GetFingerprint(call); });
}

}  // namespace

void DefineExecutableFunctions(Table& table) {
  DefineLoadedFunctions(table);
  table.DefineWithoutObject<c::Executable_Destroy>([](auto& call) { delete call.executable; });
  table.Define<c::Executable_Name>([](auto& call) {
    Expose(call.executable->shared->info().name(), call.executable_name, call.executable_name_size);
  });
  table.Define<c::Executable_NumReplicas>(
      [](auto& call) { call.num_replicas = call.executable->shared->info().num_replicas(); });
  table.Define<c::Executable_NumPartitions>(
      [](auto& call) { call.num_partitions = call.executable->shared->info().num_partitions(); });
  table.Define<c::Executable_NumOutputs>(
      [](auto& call) { call.num_outputs = call.executable->shared->info().outputs_size(); });
  table.Define<c::Executable_SizeOfGeneratedCodeInBytes>(
      [](auto& call) { call.size_in_bytes = call.executable->shared->info().code_bytes(); });
  table.Define<c::Executable_OutputElementTypes>([](auto& call) {
    Expose(call.executable->shared->outputs().types, call.output_types, call.num_output_types);
  });
  table.Define<c::Executable_OutputDimensions>([](auto& call) {
    const Executable::Outputs& outputs = call.executable->shared->outputs();
    Expose(outputs.ranks, call.dim_sizes, call.num_outputs);
    call.dims = outputs.dims.data();
  });
  table.Define<c::Executable_OutputMemoryKinds>([](auto& call) {
    const Executable::Outputs& outputs = call.executable->shared->outputs();
    Expose(outputs.memory_kinds, call.memory_kinds, call.num_outputs);
    call.memory_kind_sizes = outputs.memory_kind_sizes.data();
  });
  table.Define<c::Executable_Fingerprint>([](auto& call) { return GetFingerprint(call); });
  table.Define<c::Executable_OptimizedProgram>(
      [](auto& call) { return GetOptimizedProgram(call); });
  table.Define<c::Executable_GetCompiledMemoryStats>(
      [](auto& call) { return GetMemoryStats(call); });
  table.Define<c::Executable_GetCostAnalysis>([](auto& call) -> Status {
    EAGERD_ASSIGN_OR_RETURN(const auto costs, call.executable->shared->Costs());
    Expose(costs, call.properties, call.num_properties);
    return OkStatus();
  });
}

}  // namespace eagerd::pjrt
