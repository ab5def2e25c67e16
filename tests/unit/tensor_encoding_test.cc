#include "runtime/core/tensor_encoding.h"

#include <gmock/gmock.h>

#include "wire/text/proto_text.h"

namespace eagerd {
namespace {

using ::testing::ElementsAre;

StatusOr<Tensor> FromText(const std::string& text) {
  tf::TensorProto proto;
  EAGERD_RETURN_IF_ERROR(ParseTextProto(text + " tensor_shape { dim { size: 3 } }", proto));
  return TensorFromProto(proto, HeapAllocator());
}

template <typename T>
std::vector<T> Elements(const StatusOr<Tensor>& tensor) {
  const auto* data = static_cast<const T*>(tensor.value().data());
  const size_t count = tensor->byte_size() / sizeof(T);
  return {data, data + count};
}

TEST(TensorProto, PadsAShortListWithItsLastElement) {
  EXPECT_THAT(Elements<int8_t>(FromText("dtype: DT_INT8 int_val: [1, -2]")),
              ElementsAre(1, -2, -2));
  EXPECT_THAT(Elements<float>(FromText("dtype: DT_COMPLEX64 scomplex_val: [1, 2]")),
              ElementsAre(1, 2, 1, 2, 1, 2));
  EXPECT_THAT(Elements<double>(FromText("dtype: DT_DOUBLE")), ElementsAre(0, 0, 0));
}

TEST(TensorProto, MakesEveryBoolZeroOrOne) {
  EXPECT_THAT(Elements<uint8_t>(FromText(R"(dtype: DT_BOOL tensor_content: "\0\1\7")")),
              ElementsAre(0, 1, 1));
}

TEST(TensorProto, RejectsContentThatDoesNotFit) {
  for (const char* text :
       {"dtype: DT_INT32 int_val: [1, 2, 3, 4]", "dtype: DT_COMPLEX64 scomplex_val: 1",
        "dtype: DT_INT16 tensor_content: 'abc'", R"(dtype: DT_STRING tensor_content: "\1\1")",
        R"(dtype: DT_STRING tensor_content: "\0\0\0x")", "dtype: DT_RESOURCE",
        "dtype: DT_VARIANT"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(FromText(text).status())) << text;
  }
}

TEST(ShapeProto, TakesTheOptimisersSymbolicSizesAsUnknown) {
  tf::TensorShapeProto proto;
  for (int64_t size : {-4, 3, -1}) proto.add_dim()->set_size(size);
  EXPECT_EQ(ShapeFromProto(proto).value().dims, (Dims{-1, 3, -1}));
}

TEST(Content, PutsAllStringLengthsFirst) {
  const Tensor strings = *FromText("dtype: DT_STRING string_val: ['ab', '', 'c']");
  EXPECT_THAT(Elements<char>(EncodeContent(strings, HeapAllocator())),
              ElementsAre(2, 0, 1, 'a', 'b', 'c'));
}

}  // namespace
}  // namespace eagerd
