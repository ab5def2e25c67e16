// That TensorFlow reads and writes the same bytes is for the interop tests to show.
#include <gmock/gmock.h>

#include <random>

#include "runtime/core/optional.h"
#include "runtime/core/tensor_encoding.h"
#include "runtime/core/tensor_group.h"
#include "runtime/core/tensor_list.h"

namespace eagerd {
namespace {

using ::testing::HasSubstr;

StatusOr<tf::TensorProto> Encode(const Tensor& tensor) {
  tf::TensorProto proto;
  MemoryCharge unlimited;
  EAGERD_RETURN_IF_ERROR(EncodeTensor(
      tensor, [](const Tensor& part) { return part; }, unlimited, proto));
  return proto;
}

TensorList SomeList() {
  TensorList list;
  list.element_dtype = DType::kInt32;
  list.element_shape = {Dims{-1}};
  list.max_size = 300;
  list.elements.Resize(200);
  list.elements.Set(130, *Tensor::FromInts(DType::kInt32, {2}, {7, 8}));
  return list;
}

Tensor ScalarOf(TensorList list) { return *VariantScalar(*Seal(std::move(list))); }

TEST(VariantEncoding, KeepsEverythingAboutAList) {
  const Tensor nested = *OptionalScalar(Tensors{ScalarOf(SomeList()), *VariantScalar(nullptr)});
  const Tensor decoded = *TensorFromProto(*Encode(nested), HeapAllocator());
  const Tensors& parts = AsVariant<Optional>(decoded)->value().value();
  EXPECT_EQ(parts.at(1).elements<VariantElement>()[0], nullptr);
  const TensorList& list = *AsVariant<TensorList>(parts.at(0));
  EXPECT_EQ(list.element_dtype, DType::kInt32);
  EXPECT_EQ(list.element_shape.dims, Dims{-1});
  EXPECT_EQ(list.max_size, 300);
  EXPECT_EQ(list.elements.size(), 200);
  EXPECT_EQ(list.contents().tensors, 1);
  EXPECT_EQ(list.elements.Get(130)->ToInts(), (Dims{7, 8}));
}

TEST(VariantEncoding, NamesAVariantThatCannotTravel) {
  struct Other : Variant {
    std::string_view kind() const override { return "dataset"; }
  };
  const Tensor wrapped = *OptionalScalar(Tensors{*VariantScalar(std::make_shared<Other>())});
  EXPECT_THAT(Encode(wrapped).status().ToString(), HasSubstr("this dataset cannot leave its task"));

  tf::TensorProto proto = *Encode(*OptionalScalar(std::nullopt));
  proto.mutable_variant_val(0)->set_type_name("tensorflow::DatasetVariantWrapper");
  EXPECT_THAT(TensorFromProto(proto, HeapAllocator()).status().ToString(),
              HasSubstr("DatasetVariantWrapper"));
}

TEST(VariantEncoding, RefusesWhatNoMessageCouldHold) {
  TensorList reserved;
  reserved.elements.Resize(TensorSlots::kMaxSize);
  EXPECT_TRUE(absl::IsResourceExhausted(Encode(ScalarOf(reserved)).status()));
  Tensor doubled = *OptionalScalar(std::nullopt);
  for (int i = 1; i < kMaxNesting; ++i) doubled = *OptionalScalar(Tensors(4, doubled));
  EXPECT_TRUE(absl::IsResourceExhausted(Encode(doubled).status()));
}

TEST(VariantEncoding, BoundsTheNestingOfSerialisedElements) {
  tf::TensorProto proto = *Encode(*OptionalScalar(std::nullopt));
  for (int depth = 2; depth < 3 * kMaxNesting; ++depth) {
    tf::VariantTensorDataProto data;
    data.set_type_name("tensorflow::data::Optional");
    data.set_metadata("\1");
    *data.add_tensors() = proto;
    const Tensor message = *Tensor::Allocate(DType::kString, {});
    message.elements<StringElement>()[0] = StringElement(data.SerializeAsString());
    const Tensor content = *EncodeContent(message, HeapAllocator());
    proto.clear_variant_val();
    proto.set_tensor_content(content.data(), content.byte_size());
    EXPECT_EQ(TensorFromProto(proto, HeapAllocator()).ok(), depth <= kMaxNesting) << depth;
  }
}

TEST(VariantEncoding, DamagedMetadataGivesAnErrorOrASoundList) {
  const tf::TensorProto intact = *Encode(ScalarOf(SomeList()));
  std::mt19937 random(1);
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    tf::TensorProto proto = intact;
    std::string& metadata = *proto.mutable_variant_val(0)->mutable_metadata();
    metadata[random() % metadata.size()] = static_cast<char>(random());
    if (i % 4 == 0) metadata.resize(random() % metadata.size());
    const StatusOr<Tensor> decoded = TensorFromProto(proto, HeapAllocator());
    if (!decoded.ok()) {
      EXPECT_TRUE(absl::IsInvalidArgument(decoded.status())) << decoded.status();
      ++refused;
      continue;
    }
    const TensorList& list = *AsVariant<TensorList>(*decoded);
    EXPECT_EQ(list.element_dtype, DType::kInt32);
    EXPECT_EQ(list.contents().tensors, 1);
  }
  EXPECT_GT(refused, 1000);
}

Tensor Vector(DType dtype, DimSpan values) {
  return *Tensor::FromInts(dtype, {static_cast<int64_t>(values.size())}, values);
}

// Decodes `group` with one of its tensors replaced, or removed if the replacement is not valid.
Status DecodeWith(const VariantElement& group, int index, const Tensor& replacement) {
  tf::TensorProto proto = *Encode(*VariantScalar(group));
  auto& tensors = *proto.mutable_variant_val(0)->mutable_tensors();
  if (replacement.valid()) {
    tensors[index] = *Encode(replacement);
  } else {
    tensors.DeleteSubrange(index, 1);
  }
  return TensorFromProto(proto, HeapAllocator()).status();
}

TEST(VariantEncoding, RefusesARaggedTensorWhoseSplitsDoNotFit) {
  constexpr DType kInt64 = DType::kInt64;
  const VariantElement ragged = *RaggedTensor::Create(
      {Vector(kInt64, {0, 2}), Vector(kInt64, {0, 1, 3}), Vector(DType::kInt8, {7, 8, 9})});
  EXPECT_EQ(DecodeWith(ragged, 1, Vector(kInt64, {0, 3, 3})), OkStatus());
  for (const Tensor& splits :
       {Vector(kInt64, {}), Vector(kInt64, {1, 1, 3}), Vector(kInt64, {0, 3}),
        Vector(kInt64, {0, 4, 3}), Vector(kInt64, {0, 1, 4}), Vector(DType::kInt8, {0, 1, 3}),
        Tensor()}) {
    EXPECT_TRUE(absl::IsInvalidArgument(DecodeWith(ragged, 1, splits)));
  }
  EXPECT_TRUE(absl::IsInvalidArgument(DecodeWith(ragged, 2, *Tensor::FromInts(kInt64, {}, {3}))));
  const VariantElement box = *BoxedTensor::Create({Vector(kInt64, {1})});
  EXPECT_TRUE(absl::IsInvalidArgument(DecodeWith(box, 0, Tensor())));
}

TEST(VariantEncoding, RefusesASparseMatrixWhosePartsDoNotFit) {
  const auto ints = [](DimSpan values) { return Vector(DType::kInt32, values); };
  const auto dims = [](DimSpan values) { return Vector(DType::kInt64, values); };
  const Tensor values(DType::kFloat32, *Shape::Create({3}), ints({0, 0, 0}).buffer());
  const VariantElement matrix = *CsrMatrix::Create(
      {dims({2, 2, 3}), ints({0, 1, 3}), ints({0, 1, 1, 0, 0, 2}), ints({2, 0, 1}), values});
  EXPECT_EQ(DecodeWith(matrix, 0, dims({2, 2, 4})), OkStatus());
  const std::pair<int, Tensor> faults[] = {{0, dims({2})},        {0, dims({2, 3})},
                                           {0, dims({2, -1, 3})}, {0, dims({2, INT64_MAX, 3})},
                                           {0, dims({2, 2, 2})},  {1, ints({0, 4, 3})},
                                           {1, ints({0, 2, 3})},  {2, ints({0, 2, 1, 0, 0, 2})},
                                           {2, ints({0, 1, 1})},  {3, ints({2, -1, 1})},
                                           {3, ints({2, 0})},     {4, ints({1, 2, 3})},
                                           {4, Tensor()}};
  for (const auto& [index, part] : faults) {
    EXPECT_TRUE(absl::IsInvalidArgument(DecodeWith(matrix, index, part))) << index;
  }
}

}  // namespace
}  // namespace eagerd
