// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "runtime/core/tensor.h"

namespace eagerd {

// Takes versions 1 to 3, in either element order and either byte order. Unicode strings become
// UTF-8. Two-byte void elements are bfloat16, which NumPy saves so. Errors name the file.
StatusOr<Tensor> ReadNpy(const std::filesystem::path& path);

// Strings are written as byte strings.
Status WriteNpy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace eagerd
