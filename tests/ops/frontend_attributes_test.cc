// The values that XLA's frontend attributes accept.
#include "eagerd/eagerd.h"
#include "tests/support/function_text.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;

constexpr char kLow[] = EAGERD_XLA_QUANTIZATION_LOW_VALUE;
constexpr char kHigh[] = EAGERD_XLA_QUANTIZATION_HIGH_VALUE;
constexpr char kBuckets[] = EAGERD_XLA_QUANTIZATION_NUM_BUCKETS_VALUE;

class FrontendAttributeTest : public ::testing::Test {
 protected:
  Op Negation() const { return {context_.get(), "Neg", {Floats({}, {2})}}; }

  WorkerProcess worker_{{}, {"CUDA_VISIBLE_DEVICES="}};
  Context context_ = NewContext({.workers = {worker_.address()}});
};

TEST_F(FrontendAttributeTest, AnInvalidValueNamesTheAttributeAndWhatItAccepts) {
  const struct {
    const char* name;
    const char* value;
    const char* accepts;
  } cases[] = {
      {"_xla_host_transfer_rendezvous", "", "a name of 1 to 1024 bytes"},
      {"_xla_host_transfer_handler_name", "", "a name of 1 to 1024 bytes"},
      {"_xla_compute_type", "Host", "one of: host, dense, sparse"},
      {"_xla_buffer_placement", "sram", "one of: device, pinned_host, unpinned_host, arg"},
      {"_xla_sharding_strategy", "", "one of: mod, div"},
      {"_xla_pad_value", "1.5", "an integer"},
      {"_xla_max_ids_per_partition", "0", "a positive integer"},
      {"_xla_max_unique_ids_per_partition", "99999999999999999999", "a positive integer"},
      {"_xla_quantization_low_value", "nan", "a finite number"},
      {"_xla_quantization_high_value", "1e39", "a finite number"},
      {"_xla_quantization_num_buckets_value", "1", "0 or an integer from 2 up"},
      {"_xla_table_id", "", "a name of 1 to 1024 bytes"},
  };
  for (const auto& [name, value, accepts] : cases) {
    const auto is_refused =
        AllOf(FailsWith(TF_INVALID_ARGUMENT, name), FailsWith(TF_INVALID_ARGUMENT, accepts));
    EXPECT_THAT(Negation().String(name, value).Try(), is_refused);
    EXPECT_THAT(Negation().Int(name, 2).Try(), is_refused);
    const std::string function = std::string("with") + name;
    FunctionText(function)
        .Arg("x", "FLOAT")
        .Node("y", "Neg", {"x"})
        .Attr(name, std::string("s: '") + value + "'")
        .Result("FLOAT", "y:y:0")
        .AddTo(context_.get());
    EXPECT_THAT(Op(context_.get(), function, {Floats({}, {2})}).Try(), is_refused);
  }
}

TEST_F(FrontendAttributeTest, QuantizationNeedsAWholeRangeUnlessItIsOff) {
  EXPECT_THAT(Negation().String(kLow, "0").String(kHigh, "1").Try(),
              FailsWith(TF_INVALID_ARGUMENT, "needs all three"));
  for (const char* high : {"1", "0.5"}) {
    EXPECT_THAT(Negation().String(kLow, "1").String(kHigh, high).String(kBuckets, "4").Try(),
                FailsWith(TF_INVALID_ARGUMENT, "must be above"));
  }
  EXPECT_THAT(Negation().String(kLow, "0").String(kHigh, "0").String(kBuckets, "0").Try(), IsOk());
}

TEST_F(FrontendAttributeTest, ArgNeedsAnInput) {
  EXPECT_THAT(Op(context_.get(), "NoOp").String(EAGERD_XLA_BUFFER_PLACEMENT, "arg").Try(),
              FailsWith(TF_INVALID_ARGUMENT, "for an op with no input"));
}

TEST_F(FrontendAttributeTest, EveryPlacementWorksWithoutAGpuAndOtherAttributesAreIgnored) {
  for (const char* type : {"host", "dense", "sparse"}) {
    for (const char* placement : {"device", "pinned_host", "unpinned_host", "arg"}) {
      const Handle result = Negation()
                                .String(EAGERD_XLA_COMPUTE_TYPE, type)
                                .String(EAGERD_XLA_BUFFER_PLACEMENT, placement)
                                .Int("_xla_of_another_kind", 1)
                                .Run();
      EXPECT_THAT(Read(result), ElementsAre(-2)) << type << " " << placement;
    }
  }
}

}  // namespace
}  // namespace eagerd::testing
