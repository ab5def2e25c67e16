// Gives each target its seeds and its kept inputs, with no fuzzer.
#include <gmock/gmock.h>

#include <set>

#include "tests/parsers/kept.h"
#include "tests/parsers/mutator.h"

namespace eagerd::parsers {
namespace {

std::vector<std::string> TargetNames() {
  std::vector<std::string> names;
  for (const auto& [name, target] : Targets()) names.push_back(name);
  return names;
}

class Parser : public ::testing::TestWithParam<std::string> {
 protected:
  const Target& target_ = Targets().at(GetParam());
};

// A seed that is refused would leave what lies behind it unfuzzed.
TEST_P(Parser, AcceptsItsSeeds) {
  Inputs seeds = target_.make_seeds != nullptr ? target_.make_seeds() : Inputs();
  for (const KeptInput& kept : KeptInputs(GetParam())) {
    if (kept.code == "OK") seeds.push_back(kept.input);
  }
  EXPECT_FALSE(seeds.empty());
  for (const std::string& seed : seeds)
    EXPECT_EQ(target_.run(seed), OkStatus()) << ToText(target_, seed);
}

TEST_P(Parser, RefusesWhatItShould) {
  int refused = 0;
  for (const KeptInput& kept : KeptInputs(GetParam())) {
    if (kept.code == "OK") continue;
    ++refused;
    const Status status = target_.run(kept.input);
    EXPECT_EQ(absl::StatusCodeToString(status.code()), kept.code) << status << "\n" << kept.text;
    EXPECT_THAT(status.ToString(), ::testing::HasSubstr(kept.part_of_message)) << kept.text;
  }
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(, Parser, ::testing::ValuesIn(TargetNames()),
                         [](const auto& test) { return test.param; });

TEST(Mutator, MakesVariedTensorsOfWhichManyAreValid) {
  const Target& target = Targets().at("tensor");
  const Inputs seeds = target.make_seeds();
  std::set<std::string> accepted, refused;
  for (uint32_t i = 0; i < 1000; ++i) {
    const auto message = NewMessage(target.message);
    ASSERT_TRUE(message->ParseFromString(seeds[i % seeds.size()]));
    Mutate(*message, *message, i, [](std::string& bytes) { bytes += 'x'; });
    const std::string input = message->SerializeAsString();
    (target.run(input).ok() ? accepted : refused).insert(input);
  }
  EXPECT_GT(accepted.size(), 3 * seeds.size());
  EXPECT_GT(refused.size(), 3 * seeds.size());
}

}  // namespace
}  // namespace eagerd::parsers
