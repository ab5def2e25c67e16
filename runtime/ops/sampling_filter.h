// The filters that ScaleAndTranslate's kernel_type names.
#pragma once

#include <string>

#include "absl/strings/ascii.h"
#include "runtime/ops/element_text.h"

namespace eagerd {

enum class SamplingFilter {
  kLanczos1,
  kLanczos3,
  kLanczos5,
  kGaussian,
  kBox,
  kTriangle,
  kKeysCubic,
  kMitchellCubic
};

// Capitals do not matter.
inline StatusOr<SamplingFilter> SamplingFilterNamed(const std::string& name) {
  constexpr const char* kNames[] = {"lanczos1", "lanczos3", "lanczos5",  "gaussian",
                                    "box",      "triangle", "keyscubic", "mitchellcubic"};
  const std::string lower = absl::AsciiStrToLower(name);
  for (size_t i = 0; i < std::size(kNames); ++i) {
    if (lower == kNames[i]) return static_cast<SamplingFilter>(i);
  }
  return InvalidArgument("there is no kernel_type ", Quoted(name));
}

}  // namespace eagerd
