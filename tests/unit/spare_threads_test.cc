#include "runtime/exec/spare_threads.h"

#include <gtest/gtest.h>

#include <future>

namespace eagerd {
namespace {

SpareThreads::Announce Nothing() {
  return [] {};
}

TEST(SpareThreads, AThreadIsBusyDuringItsWorkAndFreeOnceThatIsAnnounced) {
  std::promise<bool> during_work, during_announcement;
  std::promise<void> second_work;
  SpareThreads threads(1);
  ASSERT_TRUE(threads.TryRun([&] {
    during_work.set_value(threads.TryRun(Nothing));
    return [&] {
      during_announcement.set_value(threads.TryRun([&] {
        second_work.set_value();
        return Nothing();
      }));
    };
  }));
  EXPECT_FALSE(during_work.get_future().get());
  ASSERT_TRUE(during_announcement.get_future().get());
  second_work.get_future().wait();
}

}  // namespace
}  // namespace eagerd
