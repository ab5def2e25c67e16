// Lookup tables where TensorFlow is no oracle: it has no limit, or it crashes.
#include <numeric>

#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

class Tables : public ::testing::Test {
 protected:
  Handle Named(const std::string& name) const {
    return Op(context_.get(), "HashTableV2")
        .String("shared_name", name)
        .Type("key_dtype", TF_INT32)
        .Type("value_dtype", TF_INT32)
        .Run();
  }
  // The entries take 8 MiB, and their index 16 MiB.
  CStatus Fill(const Handle& table) const {
    std::vector<int32_t> numbers(1 << 20);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Sizes dims = {std::ssize(numbers)};
    return Op(context_.get(), "LookupTableImportV2",
              {table, Ints(dims, numbers), Ints(dims, numbers)})
        .Try();
  }

  WorkerProcess worker_{{"--cpu-memory-limit=64MiB"}, {"CUDA_VISIBLE_DEVICES="}};
  Context context_ = NewContext({.workers = {worker_.address()}});
};

TEST_F(Tables, CountAgainstTheMemoryLimitUntilDestroyed) {
  ASSERT_THAT(Fill(Named("a")), IsOk());
  ASSERT_THAT(Fill(Named("b")), IsOk());
  ASSERT_THAT(Fill(Named("c")), FailsWith(TF_RESOURCE_EXHAUSTED, "LookupTableImportV2"));
  const Handle destroyed = Named("a");
  Op(context_.get(), "DestroyResourceOp", {destroyed}).Run();
  ASSERT_THAT(Fill(Named("c")), IsOk());
  const Handle found =
      Op(context_.get(), "LookupTableFindV2", {Named("c"), Ints({2}, {999999, -5}), Ints({}, {-1})})
          .Run();
  EXPECT_THAT(Read<int32_t>(found), ElementsAre(999999, -1));
}

TEST_F(Tables, EndWithTheirSession) {
  ASSERT_THAT(Fill(Named("a")), IsOk());
  ASSERT_THAT(Fill(Named("b")), IsOk());
  context_ = NewContext({.workers = {worker_.address()}});
  const Handle table = Named("a");
  EXPECT_THAT(Read<int64_t>(Op(context_.get(), "LookupTableSizeV2", {table}).Run()),
              ElementsAre(0));
  EXPECT_TRUE(Eventually([&] { return Fill(table).code() == TF_OK; }));
}

TEST_F(Tables, RefuseToBeReadAsAnotherType) {
  EXPECT_THAT(Op(context_.get(), "ReadVariableOp", {Named("a")}).Type("dtype", TF_INT32).Try(),
              FailsWith(TF_INVALID_ARGUMENT, "not a handle to one variable"));
  EXPECT_THAT(Fill(Named("a")), IsOk());
  EXPECT_THAT(Op(context_.get(), "LookupTableExportV2", {Named("a")})
                  .Type("Tkeys", TF_STRING)
                  .Type("Tvalues", TF_INT32)
                  .Try(),
              FailsWith(TF_INVALID_ARGUMENT, "maps int32 to int32"));
}

}  // namespace
}  // namespace eagerd::testing
