#include "tests/parsers/sample_tensors.h"

#include <cstring>

#include "runtime/core/optional.h"
#include "runtime/core/tensor_list.h"

namespace eagerd::parsers {

Tensors SampleTensors() {
  Tensors samples;
  for (const DType dtype : kValueTypes.ToVector()) {
    const Tensor& tensor =
        samples.emplace_back(Tensor::Allocate(dtype, Shape::Create({2, 3}).value()).value());
    if (dtype == DType::kString) {
      tensor.elements<StringElement>()[1] = StringElement("some text");
    } else {
      std::memset(tensor.data(), 1, tensor.byte_size());
    }
  }
  TensorList list;
  list.element_dtype = samples.front().dtype();
  list.elements.Resize(3);
  list.elements.Set(1, samples.front());
  samples.push_back(VariantScalar(Seal(std::move(list)).value()).value());
  samples.push_back(OptionalScalar(Tensors{samples.front(), samples.back()}).value());
  return samples;
}

}  // namespace eagerd::parsers
