// Sparse, ragged and CTC ops where TensorFlow is no oracle: it crashes, trusts bad input, or errs.
#include <cmath>

#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

Handle Longs(const Sizes& dims, const Sizes& values) {
  return FromBytes(TF_INT64, dims, values.data(), values.size() * sizeof(int64_t));
}

class SparseOps : public ::testing::Test {
 protected:
  Op Call(const std::string& name, const std::vector<Handle>& inputs = {}) const {
    return {context_.get(), name, inputs};
  }
  Op Concat(const Handle& indices, const Handle& values, const Handle& shape) const {
    return std::move(Call("SparseConcat")
                         .InputList({indices, indices})
                         .InputList({values, values})
                         .InputList({shape, shape})
                         .Int("concat_dim", 0));
  }

  WorkerProcess worker_{{"--cpu-memory-limit=64MiB"}, {"CUDA_VISIBLE_DEVICES="}};
  Context context_ = NewContext({.workers = {worker_.address()}});
};

TEST_F(SparseOps, OpsThatUseTheShapeRefuseAnIndexOutsideIt) {
  const auto refused = FailsWith(TF_INVALID_ARGUMENT, "outside the dense shape [2,3]");
  const Handle values = Floats({1}, {1}), shape = Longs({2}, {2, 3}), zero = Floats({}, {0});
  for (const int64_t column : Sizes{-1, 3, INT64_MAX, INT64_MIN}) {
    const Handle indices = Longs({1, 2}, {1, column});
    std::vector<Handle> pair = {Longs({1, 2}, {0, 0}), values, shape, indices, values, shape};
    EXPECT_THAT(Call("SparseSparseMaximum", pair).Try(), refused);
    pair.push_back(zero);
    EXPECT_THAT(Call("SparseAdd", pair).Try(), refused);
    EXPECT_THAT(Call("SparseReshape", {indices, shape, Longs({1}, {6})}).Try(), refused);
    EXPECT_THAT(Call("SparseReduceSumSparse", {indices, values, shape, Ints({}, {0})}).Try(),
                refused);
    EXPECT_THAT(Concat(indices, values, shape).Try(), refused);
    const Handle serialized = Call("SerializeSparse", {indices, values, shape}).Run();
    EXPECT_THAT(Call("DeserializeSparse", {serialized}).Type("dtype", TF_FLOAT).Try(), refused);
  }
}

TEST_F(SparseOps, SizesThatOverflowOrDoNotFitAreRefused) {
  const Handle indices = Longs({1, 2}, {0, 0}), values = Floats({1}, {1});
  const Handle tall = Longs({2}, {INT64_MAX, 1});
  EXPECT_THAT(Concat(indices, values, tall).Try(), FailsWith(TF_INVALID_ARGUMENT, "overflows"));
  EXPECT_THAT(Call("SparseFillEmptyRows", {indices, values, tall, Floats({}, {0})}).Try(),
              FailsWith(TF_RESOURCE_EXHAUSTED, ""));
  EXPECT_THAT(Call("SparseTensorDenseMatMul",
                   {Longs({0, 2}, {}), Floats({0}, {}), Longs({2}, {-2, 1}), Floats({1, 1}, {1})})
                  .Try(),
              FailsWith(TF_INVALID_ARGUMENT, "negative size"));
  EXPECT_THAT(Call("DenseCountSparseOutput", {Longs({1}, {INT64_MAX}), values})
                  .Bool("binary_output", true)
                  .Try(),
              FailsWith(TF_INVALID_ARGUMENT, "not in [0, "));
}

TEST_F(SparseOps, TheLowestIntegerOverMinusOneWraps) {
  const Handle quotient = Call("SparseDenseCwiseDiv", {Longs({1, 1}, {0}), Ints({1}, {INT32_MIN}),
                                                       Longs({1}, {1}), Ints({}, {-1})})
                              .Run();
  EXPECT_THAT(Read<int32_t>(quotient), ElementsAre(INT32_MIN));
}

TEST_F(SparseOps, AMatrixIsMadeFromRowsInAnyOrder) {
  const Handle matrix = Call("SparseTensorToCSRSparseMatrix",
                             {Longs({2, 2}, {1, 0, 0, 1}), Floats({2}, {5, 6}), Longs({2}, {2, 2})})
                            .Run();
  const auto parts =
      Call("CSRSparseMatrixToSparseTensor", {matrix}).Type("type", TF_FLOAT).RunAll();
  EXPECT_THAT(Read<int64_t>(parts[0]), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(Read(parts[1]), ElementsAre(6, 5));
}

TEST_F(SparseOps, EachAxisOfSomeRaggedVariantsGetsAllItsSplits) {
  const Handle rows = Call("RaggedTensorToVariant")
                          .InputList({Longs({9}, {0, 1, 1, 1, 1, 1, 1, 1, 2})})
                          .Input(Floats({2}, {1, 2}))
                          .Bool("batched_input", true)
                          .Run();
  const auto parts =
      Call("RaggedTensorFromVariant", {Call("Reshape", {rows, Ints({3}, {2, 2, 2})}).Run()})
          .Int("input_ragged_rank", 0)
          .Int("output_ragged_rank", 3)
          .Type("Tvalues", TF_FLOAT)
          .RunAll();
  EXPECT_THAT(Read<int64_t>(parts[0]), ElementsAre(0, 2, 4));
  EXPECT_THAT(Read<int64_t>(parts[1]), ElementsAre(0, 2, 4, 6, 8));
  EXPECT_THAT(Read<int64_t>(parts[2]), ElementsAre(0, 1, 1, 1, 1, 1, 1, 1, 2));
}

TEST_F(SparseOps, RowsMustHoldExactlyTheValues) {
  const auto densify = [&](const Sizes& splits) {
    Op op = Call("RaggedTensorToTensor", {Ints({}, {-1}), Floats({2}, {1, 2}), Floats({}, {0})});
    const void* type = "ROW_SPLITS";
    const size_t length = 10;
    TFE_OpSetAttrStringList(op.get(), "row_partition_types", &type, &length, 1);
    return op.InputList({Longs({2}, splits)}).Try();
  };
  EXPECT_THAT(densify({0, 2}), IsOk());
  EXPECT_THAT(densify({0, 1}), FailsWith(TF_INVALID_ARGUMENT, "the rows hold 1 items"));
  EXPECT_THAT(densify({0, 3}), FailsWith(TF_INVALID_ARGUMENT, "the rows hold 3 items"));
}

TEST_F(SparseOps, ABeamStaysWithinTheMemoryLimit) {
  std::vector<float> logits(8 * 30);
  for (size_t i = 0; i < logits.size(); ++i) logits[i] = std::sin(static_cast<float>(i));
  EXPECT_THAT(Call("CTCBeamSearchDecoder", {Floats({8, 1, 30}, logits), Ints({1}, {8})})
                  .Int("beam_width", INT32_MAX)
                  .Int("top_paths", 1)
                  .Try(),
              FailsWith(TF_RESOURCE_EXHAUSTED, "a beam of width"));
}

}  // namespace
}  // namespace eagerd::testing
