// What becomes of open sessions when the token file changes.
#include <future>
#include <thread>

#include "tests/access/fixture.h"

namespace eagerd::testing {
namespace {

class Revocation : public WithTokens {
 protected:
  uint32_t OpenSessions() const {
    const Variables variables({Token(kWorker)});
    return Describe(worker_.address()).open_sessions();
  }
  void SetTokens(const std::string& others) const {
    folder_.Write("tokens", Cat("worker ", kWorker, "\n", others));
  }
  static Handle Seven(const Context& context) {
    Handle seven = Op(context.get(), "Neg", {Floats({}, {-7})}).Run();
    EXPECT_THAT(Read(seven), ElementsAre(7));
    return seven;
  }

  WorkerProcess worker_{TokenFlags()};
};

TEST_F(Revocation, AnIdentityWithNoTokenLosesAllItsSessions) {
  const Context idle = ContextOf(kAlice, worker_);
  const Context busy = ContextOf(kAlice, worker_);
  const Context bobs = ContextOf(kBob, worker_);
  const Handle hers = Seven(idle);
  const Handle his = Seven(bobs);
  ASSERT_EQ(As<StockClient>(kAlice, worker_, 1)->Create(), OkStatus());
  ASSERT_EQ(As<StockClient>(kBob, worker_, 1)->Create(), OkStatus());
  As<RawClient>(kAlice, worker_)
      ->Ask(
          "commands { open { protocol_version: 3 task { job: 'cut' } resume_timeout_ms: 600000 } "
          "}");
  for (const std::string& function : EndlessFunctions()) AddFunction(busy.get(), function);
  ASSERT_EQ(OpenSessions(), 6);

  SetTokens(Cat("bob ", kBob));
  const auto is_revoked = FailsWith(TF_UNAUTHENTICATED, "removed from this worker's --token-file");
  EXPECT_THAT(Op(busy.get(), "f60").Try(), is_revoked);
  EXPECT_TRUE(Eventually([&] { return OpenSessions() == 2; }));
  EXPECT_THAT(TryResolve(hers), is_revoked);
  EXPECT_THAT(Read(his), ElementsAre(7));
  EXPECT_THAT(worker_.process().Output(), Not(HasSubstr("ecret")));
}

TEST_F(Revocation, ASessionOutlastsItsTokenOnlyIfItsProgramHasAnother) {
  const Context rotated = [&] {
    const Variables variables({"EAGERD_TOKEN_FILE=" + folder_.Write("mine", kAlice)});
    return NewContext({.workers = {worker_.address()}});
  }();
  const Context stolen = ContextOf(kAlice, worker_);
  const Handle kept = Seven(rotated);
  const Handle lost = Seven(stolen);

  folder_.Write("mine", Cat("new-", kAlice));
  SetTokens(Cat("alice new-", kAlice));
  ASSERT_TRUE(EventuallyPrints(worker_.process(), "session 1 resumed"));
  EXPECT_THAT(Read(kept), ElementsAre(7));
  EXPECT_TRUE(Eventually([&] { return TryResolve(lost).code() != TF_OK; }));
  EXPECT_THAT(TryResolve(lost), FailsWith(TF_UNAUTHENTICATED, "--token-file"));
}

TEST_F(Revocation, AFileThatIsBeingRewrittenEndsNothing) {
  const Context context = ContextOf(kAlice, worker_);
  const Handle seven = Seven(context);
  // Each of the worker's looks finds Alice missing, but never in the same file twice.
  for (int edit = 0; edit < 24; ++edit) {
    SetTokens(Cat("# ", edit));
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  SetTokens(Cat("alice ", kAlice));
  EXPECT_THAT(Read(seven), ElementsAre(7));
  EXPECT_THAT(worker_.process().Output(), Not(HasSubstr("has been removed")));
}

}  // namespace
}  // namespace eagerd::testing
