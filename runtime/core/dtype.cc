#include "runtime/core/dtype.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace eagerd {
namespace {

// TensorFlow's types that no tensor of ours can have.
std::string NameOfUnsupported(int number) {
  static constexpr std::pair<int, const char*> kNames[] = {{11, "qint8"},
                                                           {12, "quint8"},
                                                           {13, "qint32"},
                                                           {15, "qint16"},
                                                           {16, "quint16"},
                                                           {24, "float8_e5m2"},
                                                           {25, "float8_e4m3fn"},
                                                           {26, "float8_e4m3fnuz"},
                                                           {27, "float8_e4m3b11fnuz"},
                                                           {28, "float8_e5m2fnuz"},
                                                           {29, "int4"},
                                                           {30, "uint4"},
                                                           {31, "int2"},
                                                           {32, "uint2"},
                                                           {33, "float4_e2m1fn"}};
  for (const auto& [known, name] : kNames) {
    if (known == number) return absl::StrCat("dtype ", number, " (", name, ")");
  }
  return absl::StrCat("dtype ", number);
}

}  // namespace

std::vector<DType> DTypeSet::ToVector() const {
  std::vector<DType> dtypes;
  for (int number = 0; number < kDTypeLimit; ++number) {
    if (contains(static_cast<DType>(number))) dtypes.push_back(static_cast<DType>(number));
  }
  return dtypes;
}

std::string DTypeSet::ToString() const {
  return absl::StrJoin(ToVector(), ", ",
                       [](std::string* out, DType dtype) { out->append(NameOf(dtype)); });
}

std::string NameOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat16:
      return "float16";
    case DType::kBfloat16:
      return "bfloat16";
    case DType::kFloat32:
      return "float32";
    case DType::kFloat64:
      return "float64";
    case DType::kComplex64:
      return "complex64";
    case DType::kComplex128:
      return "complex128";
    case DType::kInt8:
      return "int8";
    case DType::kInt16:
      return "int16";
    case DType::kInt32:
      return "int32";
    case DType::kInt64:
      return "int64";
    case DType::kUint8:
      return "uint8";
    case DType::kUint16:
      return "uint16";
    case DType::kUint32:
      return "uint32";
    case DType::kUint64:
      return "uint64";
    case DType::kBool:
      return "bool";
    case DType::kString:
      return "string";
    case DType::kVariant:
      return "variant";
    case DType::kResource:
      return "resource";
    default:
      return NameOfUnsupported(static_cast<int>(dtype));
  }
}

}  // namespace eagerd
