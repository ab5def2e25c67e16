#include "runtime/cuda/compiler.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "runtime/cuda/disk_cache.h"

namespace eagerd {

// Embedded by the build.
std::string_view ScalarSource();
std::string_view ComplexSource();
std::string_view SpecialSource();
std::string_view FunctorsSource();
std::string_view PhiloxSource();
std::string_view ArgumentsSource();
std::string_view PrimitivesSource();

namespace cuda {
namespace {

struct Header {
  const char* name;
  std::string_view (*text)();
};
constexpr Header kHeaders[] = {{"runtime/kernels/scalar.h", ScalarSource},
                               {"runtime/kernels/complex.h", ComplexSource},
                               {"runtime/kernels/special.h", SpecialSource},
                               {"runtime/kernels/functors.h", FunctorsSource},
                               {"runtime/kernels/philox.h", PhiloxSource},
                               {"runtime/cuda/kernels/arguments.h", ArgumentsSource},
                               {"runtime/cuda/kernels/primitives.cuh", PrimitivesSource}};

constexpr std::string_view kPrelude =
    "#include \"runtime/cuda/kernels/primitives.cuh\"\n"
    "using namespace eagerd::cuda;\n"
    "using namespace eagerd::functors;\n";

}  // namespace

StatusOr<Compiler> Compiler::Load(int driver_major, int architecture) {
  EAGERD_ASSIGN_OR_RETURN(const SharedLibrary library,
                          SharedLibrary::OpenFromToolkit("libnvrtc", driver_major));
  Compiler compiler;
  Nvrtc& table = compiler.nvrtc_;
  EAGERD_FOR_EACH_NVRTC_FUNCTION(EAGERD_RESOLVE_SYMBOL)
  EAGERD_RETURN_IF_ERROR(compiler.Configure(architecture));
  return compiler;
}

Status Compiler::Configure(int architecture) {
  int major = 0;
  int minor = 0;
  int count = 0;
  EAGERD_RETURN_IF_ERROR(Check(nvrtc_.nvrtcVersion(&major, &minor)));
  // NVRTC opens this by name when it compiles, and would not search our RUNPATH as we do.
  SharedLibrary::Open(Cat("libnvrtc-builtins.so.", major, ".", minor)).IgnoreError();
  EAGERD_RETURN_IF_ERROR(Check(nvrtc_.nvrtcGetNumSupportedArchs(&count)));
  std::vector<int> supported(count);
  EAGERD_RETURN_IF_ERROR(Check(nvrtc_.nvrtcGetSupportedArchs(supported.data())));
  std::erase_if(supported, [&](int candidate) { return candidate > architecture; });
  if (supported.empty()) {
    return Unavailable("NVRTC ", major, ".", minor, " cannot compile for sm_", architecture);
  }
  const int nearest = *std::max_element(supported.begin(), supported.end());
  emits_ptx_ = nearest != architecture;
  // Without contraction an expression rounds the same way however it is split into kernels.
  options_ = {"--std=c++20", "--fmad=false",
              Cat("--gpu-architecture=", emits_ptx_ ? "compute_" : "sm_", nearest)};

  std::string included(kPrelude);
  for (const Header& header : kHeaders) included += header.text();
  identity_ = Cat("NVRTC ", major, ".", minor, " ", absl::StrJoin(options_, " "), " ",
                  Fingerprint(included));
  return OkStatus();
}

StatusOr<std::string> Compiler::Compile(std::string_view source) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : kHeaders) {
    names.push_back(header.name);
    texts.push_back(header.text().data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
  }
  nvrtcProgram program = nullptr;
  EAGERD_RETURN_IF_ERROR(
      Check(nvrtc_.nvrtcCreateProgram(&program, Cat(kPrelude, source).c_str(), "kernel.cu",
                                      static_cast<int>(names.size()), texts.data(), names.data())));
  const absl::Cleanup destroy = [&] { nvrtc_.nvrtcDestroyProgram(&program); };

  std::vector<const char*> options(options_.size());
  for (size_t i = 0; i < options.size(); ++i) options[i] = options_[i].c_str();
  const Status compiled =
      Check(nvrtc_.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()));
  if (!compiled.ok()) return Internal(compiled.message(), ": ", LogOf(program));

  size_t size = 0;
  EAGERD_RETURN_IF_ERROR(
      Check((emits_ptx_ ? nvrtc_.nvrtcGetPTXSize : nvrtc_.nvrtcGetCUBINSize)(program, &size)));
  std::string image(size, '\0');
  EAGERD_RETURN_IF_ERROR(
      Check((emits_ptx_ ? nvrtc_.nvrtcGetPTX : nvrtc_.nvrtcGetCUBIN)(program, image.data())));
  return image;
}

Status Compiler::Check(nvrtcResult result) const {
  if (result == NVRTC_SUCCESS) return OkStatus();
  return Internal("NVRTC gave ", nvrtc_.nvrtcGetErrorString(result));
}

std::string Compiler::LogOf(nvrtcProgram program) const {
  size_t size = 0;  // With the NUL.
  if (nvrtc_.nvrtcGetProgramLogSize(program, &size) != NVRTC_SUCCESS || size == 0) return "";
  std::string log(size, '\0');
  nvrtc_.nvrtcGetProgramLog(program, log.data());
  constexpr size_t kLongestLog = 4000;
  log.resize(std::min(size - 1, kLongestLog));
  return log;
}

}  // namespace cuda
}  // namespace eagerd
