// TLS, client certificates and tokens, between a client and one worker.
#include "eagerd/eagerd.h"
#include "tests/access/fixture.h"

namespace eagerd::testing {
namespace {

void Overwrite(const std::string& path, const std::string& source) {
  std::filesystem::copy_file(source, path, std::filesystem::copy_options::overwrite_existing);
}

using Tokens = WithTokens;

TEST_F(Tokens, EveryMethodNeedsOne) {
  const WorkerProcess worker(TokenFlags());
  const Address address = *Address::Parse(worker.address());
  for (const char* method :
       {kDescribeMethod, kSessionMethod, kCancelMethod, kTransferMethod, kEnqueueMethod,
        kRunComponentFunctionMethod, kRecvTensorMethod, kGetStatusMethod, kCreateContextMethod,
        kUpdateContextMethod, kKeepAliveMethod, kCloseContextMethod, kStreamingEnqueueMethod,
        kWaitQueueDoneMethod, kResumeMethod, kHeartbeatMethod, kReportExitMethod,
        "/no.such/Method"}) {
    EXPECT_THAT(Call(OpenChannel(address), method, "").Wait(),
                HasError(TF_UNAUTHENTICATED, "requires a token"))
        << method;
  }
  EXPECT_THAT(TryWorker(worker.address()), AllOf(FailsWith(TF_UNAUTHENTICATED, "EAGERD_TOKEN"),
                                                 FailsWith(TF_UNAUTHENTICATED, worker.address())));
  EXPECT_THAT(TryWorker(worker.address(), {Token(kAlice)}), IsOk());
}

TEST_F(Tokens, OnlyTheVeryTokenPassesAndNoneIsLogged) {
  WorkerProcess worker(TokenFlags({"--log-level=debug"}));
  const std::string right = kAlice;
  for (const std::string& wrong :
       {right.substr(0, right.size() - 1), right + "0", "S" + right.substr(1), Cat("alice")}) {
    const CStatus status = TryWorker(worker.address(), {Token(wrong)});
    EXPECT_THAT(status, FailsWith(TF_UNAUTHENTICATED, "--token-file")) << wrong;
    EXPECT_THAT(status.message(), Not(HasSubstr("ecret")));
  }
  EXPECT_THAT(TryWorker(worker.address(), {Token(right + "\n")}), IsOk());
  EXPECT_THAT(worker.process().Output(),
              AllOf(HasSubstr("refused a call"), HasSubstr("for alice"), Not(HasSubstr("ecret"))));
}

TEST_F(Tokens, FilesWorkAsPeopleSaveThem) {
  for (const std::string& text :
       {Cat(kAlice), Cat(kAlice, "\n"), Cat("# Old Mac\ralice ", kAlice, " # hers\rbob ", kBob),
        Cat("\xEF\xBB\xBF", kAlice, "\r\n"),
        Cat("\xEF\xBB\xBF# Caf\xC3\xA9\r\n\r\n  alice \t", kAlice, "  # hers\r\nbob ", kBob)}) {
    const std::string path = folder_.Write("saved", text);
    const WorkerProcess worker({}, {"EAGERD_TOKEN_FILE=" + path});
    EXPECT_THAT(TryWorker(worker.address(), {Token(kAlice)}), IsOk()) << text;
    EXPECT_THAT(TryWorker(worker.address(), {"EAGERD_TOKEN_FILE=" + path}), IsOk()) << text;
    EXPECT_THAT(TryWorker(worker.address()), FailsWith(TF_UNAUTHENTICATED, "")) << text;
  }
}

TEST_F(Tokens, AFaultyFileIsNamedWithItsLineAndNotQuoted) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"# nothing\n", "bad: it holds no token"},
           {Cat("\n", kAlice, "\n", kBob), "bad: line 2: a file with several tokens"},
           {Cat("a ", kAlice, "\n", kBob), "bad: line 2: a file with several tokens"},
           {Cat("a ", kAlice, "\nb ", kAlice), "bad: line 2: line 1 has the same token"},
           {Cat("a b ", kAlice), "bad: line 1: expected NAME TOKEN"},
           {std::string("\xFF\xFEs\0e\0", 6), "saved as UTF-8"}}) {
    const std::string path = folder_.Write("bad", text);
    EXPECT_THAT(WhyNotServing({"--token-file", path}),
                AllOf(HasSubstr(cause), Not(HasSubstr("secret"))));
  }
  EXPECT_THAT(WhyNotServing({"--token-file", folder_.path()}), HasSubstr("not a regular file"));
  EXPECT_THAT(WhyNotServing({"--token-file", ""}), HasSubstr("--token-file"));
  const WorkerProcess worker;
  EXPECT_THAT(TryWorker(worker.address(), {"EAGERD_TOKEN_FILE=" + folder_.path() + "/none"}),
              FailsWith(TF_UNAUTHENTICATED, "/none: No such file"));
  EXPECT_THAT(TryWorker(worker.address(), {Token("two words")}),
              FailsWith(TF_UNAUTHENTICATED, "one word"));
}

TEST_F(Tokens, ReloadAndAFaultyChangeKeepsTheOldOnes) {
  WorkerProcess worker(TokenFlags());
  const Context open = ContextOf(kBob, worker);
  folder_.Write("tokens", Cat("carol new-", kAlice, "\nbob ", kBob));
  EXPECT_THAT(TryWorker(worker.address(), {Token(kAlice)}), FailsWith(TF_UNAUTHENTICATED, ""));
  EXPECT_THAT(TryWorker(worker.address(), {Token(Cat("new-", kAlice))}), IsOk());
  EXPECT_THAT(Read(Op(open.get(), "Neg", {Floats({}, {2})}).Run()), ElementsAre(-2));

  folder_.Write("tokens", "one too many");
  EXPECT_THAT(TryWorker(worker.address(), {Token(kBob)}), IsOk());
  EXPECT_THAT(worker.process().Output(), HasSubstr("keeping the old tokens"));
  folder_.Write("tokens", "# Nobody.");
  EXPECT_THAT(TryWorker(worker.address(), {Token(kBob)}), FailsWith(TF_UNAUTHENTICATED, ""));
}

TEST_F(Tokens, AClientRereadsItsFileOnAnOpenConnection) {
  const WorkerProcess worker(TokenFlags());
  const auto channel = OpenChannel(*Address::Parse(worker.address()), /*pings=*/true,
                                   {.token = TokenInFile(folder_.Write("mine", "outdated"))});
  EXPECT_THAT(Call(channel, kDescribeMethod, "").Wait(), HasError(TF_UNAUTHENTICATED, ""));
  folder_.Write("mine", kBob);
  EXPECT_EQ(Call(channel, kDescribeMethod, "").Wait(), OkStatus());
}

TEST_F(Tokens, NeverGoInClearTextBeyondLoopback) {
  EXPECT_THAT(WhyNotServing(TokenFlags({"--listen=0.0.0.0:0", "--insecure"})),
              HasSubstr("clear text"));
  // This address would reach the worker, but is not one of loopback.
  const WorkerProcess worker(TokenFlags());
  const std::string other_name = "0.0.0.0" + worker.address().substr(worker.address().rfind(':'));
  EXPECT_THAT(TryWorker(other_name, {Token(kAlice)}), FailsWith(TF_UNAUTHENTICATED, "clear text"));
  const WorkerProcess on_socket(TokenFlags({"--listen=unix:" + folder_.path() + "/socket"}));
  EXPECT_THAT(TryWorker(on_socket.address(), {Token(kAlice)}), IsOk());
  EXPECT_THAT(TryWorker(on_socket.address()), FailsWith(TF_UNAUTHENTICATED, ""));
}

class Tls : public WithTokens {
 protected:
  Authority authority_;
  const KeyPair server_ = authority_.IssueForLoopback("server");
};

TEST_F(Tls, AClientChecksTheWorkersAuthorityAndName) {
  const WorkerProcess worker(Serving(authority_.Issue("server", "DNS:worker.test")));
  const std::string by_name = "EAGERD_TLS_SERVER_NAME=worker.test";
  EXPECT_THAT(TryWorker(worker.address(), {Trust(authority_), by_name}), IsOk());
  EXPECT_THAT(TryWorker(worker.address(), {Trust(authority_)}),
              FailsWith(TF_UNAUTHENTICATED, "certificate"));
  EXPECT_THAT(TryWorker(worker.address(), {Trust(Authority()), by_name}),
              FailsWith(TF_UNAUTHENTICATED, "TLS"));
}

TEST_F(Tls, BothEndsMustUseIt) {
  const WorkerProcess with(Serving(server_));
  Process in_clear({DaemonPath(), "devices", with.address()}, {"EAGERD_CONNECT_TIMEOUT=0.5"});
  EXPECT_EQ(in_clear.Wait(), 1);
  EXPECT_THAT(in_clear.Output(), HasSubstr("EAGERD_TLS_CA"));
  const WorkerProcess without;
  EXPECT_THAT(TryWorker(without.address(), {Trust(authority_)}),
              FailsWith(TF_UNAUTHENTICATED, "TLS"));
}

TEST_F(Tls, CarriesLargeTensors) {
  const WorkerProcess worker(Serving(server_));
  const Variables variables({Trust(authority_)});
  const Context context = NewContext({.workers = {worker.address()}});
  const Handle negated =
      Op(context.get(), "Neg", {Floats({3 << 20}, std::vector<float>(3 << 20, 5))}).Run();
  EXPECT_EQ(std::ranges::count(Read(negated), -5), 3 << 20);
}

TEST_F(Tls, MutualTlsTakesOnlyItsAuthoritysClients) {
  WorkerProcess worker(Serving(server_, {"--tls-client-ca", authority_.ca()}));
  EXPECT_THAT(TryWorker(worker.address(), Showing(authority_.Issue("alice"), authority_)), IsOk());
  EXPECT_THAT(
      TryWorker(worker.address(), Showing(authority_.Issue("", "URI:spiffe://a/b"), authority_)),
      IsOk());
  EXPECT_THAT(TryWorker(worker.address(), Showing(authority_.Issue("new\nline"), authority_)),
              IsOk());
  EXPECT_THAT(worker.process().Output(),
              AllOf(HasSubstr("for alice"), HasSubstr("for spiffe://a/b"), HasSubstr("nline"),
                    Not(HasSubstr("\nline"))));
  EXPECT_THAT(TryWorker(worker.address(), {Trust(authority_)}),
              FailsWith(TF_UNAUTHENTICATED, "requires a client certificate"));
  EXPECT_THAT(TryWorker(worker.address(), Showing(authority_.Issue(""), authority_)),
              FailsWith(TF_UNAUTHENTICATED, "no common or alternative name"));

  Authority stranger;
  Strings settings = Showing(stranger.Issue("mallory"), authority_);
  settings.emplace_back("EAGERD_CONNECT_TIMEOUT=0.5");
  Process devices({DaemonPath(), "devices", worker.address()}, settings);
  EXPECT_EQ(devices.Wait(), 1);
  EXPECT_THAT(worker.process().Output(), HasSubstr("certificate verify failed"));
}

TEST_F(Tls, WithTokensTooAClientNeedsBoth) {
  const WorkerProcess worker(Serving(server_, TokenFlags({"--tls-client-ca", authority_.ca()})));
  Strings settings = Showing(authority_.Issue("laptop"), authority_);
  EXPECT_THAT(TryWorker(worker.address(), settings), FailsWith(TF_UNAUTHENTICATED, "a token"));
  EXPECT_THAT(TryWorker(worker.address(), {Trust(authority_), Token(kBob)}),
              FailsWith(TF_UNAUTHENTICATED, "a client certificate"));
  settings.push_back(Token(kBob));
  EXPECT_THAT(TryWorker(worker.address(), settings), IsOk());
  Process devices({DaemonPath(), "devices", worker.address()}, settings);
  EXPECT_EQ(devices.Wait(), 0) << devices.Output();
}

TEST_F(Tls, CertificatesReloadOnceTheyFitTogether) {
  const std::string client_ca = folder_.path() + "/clients";
  Overwrite(client_ca, authority_.ca());
  WorkerProcess worker(Serving(server_, {"--tls-client-ca", client_ca}));
  const KeyPair old_client = authority_.Issue("alice");
  const Context open = [&] {
    const Variables variables(Showing(old_client, authority_));
    return NewContext({.workers = {worker.address()}});
  }();

  Authority next;
  const KeyPair renewed = next.IssueForLoopback("server");
  Overwrite(server_.cert, renewed.cert);
  EXPECT_THAT(TryWorker(worker.address(), Showing(old_client, authority_)), IsOk());
  EXPECT_THAT(worker.process().Output(), HasSubstr("keeping the old TLS certificates"));
  Overwrite(server_.key, renewed.key);
  EXPECT_THAT(TryWorker(worker.address(), Showing(old_client, next)), IsOk());
  EXPECT_THAT(TryWorker(worker.address(), Showing(old_client, authority_)),
              FailsWith(TF_UNAUTHENTICATED, "TLS"));
  Overwrite(client_ca, next.ca());
  EXPECT_THAT(TryWorker(worker.address(), Showing(next.Issue("alice"), next)), IsOk());
  EXPECT_THAT(Read(Op(open.get(), "Neg", {Floats({}, {2})}).Run()), ElementsAre(-2));
}

TEST_F(Tls, FaultyFilesAndFlagsAreNamed) {
  const KeyPair other = authority_.Issue("other");
  EXPECT_THAT(WhyNotServing(Serving({server_.cert, other.key})),
              HasSubstr(other.key + ": it is not the key of"));
  EXPECT_THAT(WhyNotServing(Serving({server_.key, server_.cert})), HasSubstr("no certificate"));
  EXPECT_THAT(WhyNotServing(Serving({server_.cert, server_.cert})), HasSubstr("private key"));
  EXPECT_THAT(WhyNotServing(Serving(authority_.Issue("old", "", -60))), HasSubstr("has expired"));
  EXPECT_THAT(WhyNotServing({"--tls-cert", server_.cert}), HasSubstr("--tls-key"));
  EXPECT_THAT(WhyNotServing({"--tls-client-ca", authority_.ca()}), HasSubstr("needs --tls-cert"));
  EXPECT_THAT(WhyNotServing({"--tls-ca", token_file_}), HasSubstr("--tls-ca: " + token_file_));
  EXPECT_THAT(WhyNotServing(Serving(server_, {"--listen=unix:" + folder_.path() + "/socket"})),
              HasSubstr("takes no TLS"));
  const WorkerProcess worker(Serving(server_));
  EXPECT_THAT(TryWorker(worker.address(), Showing({server_.cert, other.key}, authority_)),
              FailsWith(TF_UNAUTHENTICATED, "not the key of"));
  EXPECT_THAT(TryWorker(worker.address(), {"EAGERD_TLS_CA=" + token_file_}),
              FailsWith(TF_UNAUTHENTICATED, "no certificate"));
}

TEST_F(Tls, APublicAddressNeedsItAndAuthentication) {
  const std::string listen = "--listen=0.0.0.0:0";
  EXPECT_THAT(WhyNotServing(Serving(server_, {listen})), HasSubstr("--insecure"));
  EXPECT_THAT(WhyNotServing(TokenFlags({listen})), HasSubstr("--tls-cert"));
  EXPECT_EQ(WhyNotServing(Serving(server_, {listen, "--tls-client-ca", authority_.ca()})), "");
  WorkerProcess worker(Serving(server_, TokenFlags({listen})));
  const std::string address = "localhost" + worker.address().substr(worker.address().rfind(':'));
  EXPECT_THAT(TryWorker(address, {Trust(authority_), Token(kAlice)}), IsOk());
  EXPECT_THAT(worker.process().Output(), Not(HasSubstr("anyone who can reach")));
}

TEST_F(Tls, ContextOptionsReplaceTheVariables) {
  WorkerProcess worker(Serving(server_, TokenFlags({"--tls-client-ca", authority_.ca()})));
  const Variables variables({Token("wrong"), "EAGERD_TARGET=" + worker.address()});
  const KeyPair client = authority_.Issue("laptop");
  const std::unique_ptr<TFE_ContextOptions, Deleter<TFE_DeleteContextOptions>> options(
      TFE_NewContextOptions());
  const auto negate = [&] {
    const Context context(TFE_NewContext(options.get(), CStatus()));
    return Read(Op(context.get(), "Neg", {Floats({}, {4})}).Run());
  };
  CStatus status;
  EAGERD_ContextOptionsSetTls(options.get(), authority_.ca().c_str(), client.cert.c_str(),
                              client.key.c_str(), "localhost", status);
  ASSERT_THAT(status, IsOk());
  EAGERD_ContextOptionsSetToken(options.get(), kAlice, status);
  EXPECT_THAT(negate(), ElementsAre(-4));
  EAGERD_ContextOptionsSetTokenFile(options.get(), folder_.Write("mine", kBob).c_str(), status);
  ASSERT_THAT(status, IsOk());

  EAGERD_ContextOptionsSetTokenFile(options.get(), "/no/such/file", status);
  EXPECT_THAT(status, FailsWith(TF_INVALID_ARGUMENT, "/no/such/file"));
  EAGERD_ContextOptionsSetToken(options.get(), "", status);
  EXPECT_THAT(status, FailsWith(TF_INVALID_ARGUMENT, "one word"));
  EAGERD_ContextOptionsSetTls(options.get(), nullptr, client.cert.c_str(), nullptr, nullptr,
                              status);
  EXPECT_THAT(status, FailsWith(TF_INVALID_ARGUMENT, "key_file"));
  EAGERD_ContextOptionsSetToken(nullptr, kAlice, status);
  EXPECT_THAT(status, FailsWith(TF_INVALID_ARGUMENT, "NULL"));
  EXPECT_THAT(negate(), ElementsAre(-4));
  EXPECT_THAT(worker.process().Output(), AllOf(HasSubstr("for alice"), HasSubstr("for bob")));
}

TEST_F(Tls, APrivateWorkerNeedsNoneOfIt) {
  Strings settings = Showing(server_, authority_);
  settings.insert(settings.end(), {"EAGERD_TOKEN_FILE=/no/such/file",
                                   "EAGERD_TARGET=", "EAGERD_DAEMON_PATH=" + DaemonPath()});
  const Variables variables(settings);
  const Context context = NewContext({});
  EXPECT_THAT(Read(Op(context.get(), "Neg", {Floats({}, {4})}).Run()), ElementsAre(-4));
}

}  // namespace
}  // namespace eagerd::testing
