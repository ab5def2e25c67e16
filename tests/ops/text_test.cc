// What the conformance cases cannot show of ops that make text: their messages, their own wording,
// and their respect for the worker's memory.
#include <cmath>

#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

class TextOps : public ::testing::Test {
 protected:
  Op Call(const std::string& name, const std::vector<Handle>& inputs = {}) const {
    return {context_.get(), name, inputs};
  }

  // Of running the op and reading its result.
  static CStatus Outcome(Op& op) {
    std::vector<Handle> outputs;
    CStatus status = op.Try(&outputs);
    return status.code() == TF_OK ? TryResolve(outputs.front()) : std::move(status);
  }

  WorkerProcess worker_{{"--cpu-memory-limit", "16MiB"}, {"CUDA_VISIBLE_DEVICES="}};
  Context context_ = NewContext({.workers = {worker_.address()}});
};

TEST_F(TextOps, StringsThatOutgrowTheMemoryLimitAreRefused) {
  const Handle many = Ints({1}, {100'000});
  const Handle copies = Call("Fill", {many, StringsHandle({}, {std::string(1 << 20, 'x')})}).Run();
  EXPECT_THAT(Outcome(Call("StringJoin").InputList({copies, copies})),
              FailsWith(TF_RESOURCE_EXHAUSTED, "strings"));
  const Handle ones = Call("Fill", {many, Floats({}, {1})}).Run();
  EXPECT_THAT(Outcome(Call("AsString", {ones}).Int("width", 1'000'000)),
              FailsWith(TF_RESOURCE_EXHAUSTED, "strings"));
}

TEST_F(TextOps, StringsCountAgainstTheLimitUntilTheyAreReleased) {
  const Handle one = Floats({}, {1});
  std::vector<Handle> kept;
  kept.reserve(12);
  for (int i = 0; i < 12; ++i)
    kept.push_back(Call("AsString", {one}).Int("width", 1'000'000).Run());
  const Handle five = Floats({5}, {1, 2, 3, 4, 5});
  EXPECT_THAT(Outcome(Call("AsString", {five}).Int("width", 1'000'000)),
              FailsWith(TF_RESOURCE_EXHAUSTED, "strings"));
  kept.clear();
  EXPECT_EQ(Outcome(Call("AsString", {five}).Int("width", 1'000'000)).code(), TF_OK);
}

TEST_F(TextOps, ASerialisedTensorThatWouldSwellIsRefused) {
  std::string empty_variants;
  for (int i = 0; i < 500'000; ++i) empty_variants.append("\x7a\x00", 2);
  EXPECT_THAT(Call("DeserializeSparse", {StringsHandle({3}, {empty_variants, "", ""})})
                  .Type("dtype", TF_FLOAT)
                  .Try(),
              FailsWith(TF_RESOURCE_EXHAUSTED, "a parsed tensor"));
}

TEST_F(TextOps, AnErrorQuotesOnlyTheStartOfALongString) {
  const CStatus status =
      Call("StringToNumber", {StringsHandle({2}, {"1", "\n" + std::string(100'000, 'x')})}).Try();
  EXPECT_THAT(status, FailsWith(TF_INVALID_ARGUMENT, "element 1, \"\\nxxx"));
  EXPECT_LT(status.message().size(), 300);
}

TEST_F(TextOps, ABadPatternIsReportedButNotLogged) {
  const std::string before = worker_.process().Output();
  EXPECT_THAT(Call("StaticRegexFullMatch", {StringsHandle({}, {"a"})}).String("pattern", "(").Try(),
              FailsWith(TF_INVALID_ARGUMENT, "missing )"));
  EXPECT_EQ(worker_.process().Output(), before);
}

// TensorFlow keeps the bytes, which are then no valid bools.
TEST_F(TextOps, RawBytesBecomeProperBools) {
  const Handle bytes = StringsHandle({}, {{'\0', '\1', '\2', '\xff'}});
  EXPECT_THAT(Read<uint8_t>(Call("DecodeRaw", {bytes}).Type("out_type", TF_BOOL).Run()),
              ElementsAre(0, 1, 1, 1));
}

TEST_F(TextOps, HandlesAreShownByTheirKind) {
  const Handle optional = Call("OptionalNone").Run();
  const Handle variable = NewVariable(context_.get(), Floats({}, {1}));
  EXPECT_THAT(ReadStrings(Call("AsString", {optional}).Run()), ElementsAre("<optional>"));
  EXPECT_THAT(ReadStrings(Call("StringFormat").InputList({variable}).Run()),
              ElementsAre("<resource>"));
}

TEST_F(TextOps, CheckNumericsNamesEachKindOfFault) {
  const auto check = [&](float a, float b) {
    return Call("CheckNumerics", {Floats({2}, {a, b})}).String("message", "m").Try();
  };
  EXPECT_THAT(check(1, NAN), FailsWith(TF_INVALID_ARGUMENT, "had NaN values"));
  EXPECT_THAT(check(INFINITY, 1), FailsWith(TF_INVALID_ARGUMENT, "had Inf values"));
  EXPECT_THAT(check(NAN, -INFINITY), FailsWith(TF_INVALID_ARGUMENT, "had Inf and NaN values"));
}

}  // namespace
}  // namespace eagerd::testing
