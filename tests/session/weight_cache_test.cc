#include "server/weight_cache.h"

#include <cstring>

#include "absl/strings/escaping.h"
#include "runtime/core/tensor_encoding.h"
#include "tests/server/raw_client.h"
#include "wire/sha256.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The published hash of "abc".
std::string HashOfAbc() {
  return absl::HexStringToBytes("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

class Cache : public ::testing::Test {
 protected:
  // Returns its hash.
  std::string Keep(char filler, size_t size, std::string_view identity = "one") {
    const Tensor bytes = AllocateBytes(size, allocator_).value();
    std::memset(bytes.data(), filler, size);
    std::string hash = Sha256(bytes).value();
    EXPECT_TRUE(cache_.Keep(identity, hash, bytes).ok());
    return hash;
  }
  bool Has(const std::string& hash) { return cache_.Find("one", hash).valid(); }

  cpu::HostAllocator allocator_{1000};
  WeightCache cache_{allocator_, 600};
};

TEST_F(Cache, AnIdentityFindsOnlyItsOwnUploads) {
  const std::string hash = Keep('a', 100);
  EXPECT_TRUE(Has(hash));
  EXPECT_FALSE(cache_.Find("other", hash).valid());
  Keep('a', 100, "other");
  EXPECT_NE(cache_.Find("other", hash).data(), cache_.Find("one", hash).data());
}

TEST_F(Cache, WhatExceedsTheLimitEvictsNothing) {
  const std::string small = Keep('a', 100);
  EXPECT_FALSE(Has(Keep('b', 601)));
  EXPECT_TRUE(Has(small));
}

TEST_F(Cache, AnAllocationTakesTheOldestIdleBytes) {
  const Strings hashes = {Keep('a', 200), Keep('b', 200), Keep('c', 200)};
  const Tensor in_use = cache_.Find("one", hashes[0]);
  EXPECT_TRUE(Has(hashes[1]) && Has(hashes[2]));
  cache_.CountIdle();
  EXPECT_EQ(allocator_.bytes_in_use(), 200);
  EXPECT_FALSE(allocator_.Allocate(1001).ok());
  EXPECT_TRUE(allocator_.Allocate(500).ok());
  EXPECT_TRUE(Has(hashes[0]));
  EXPECT_FALSE(Has(hashes[1]));
  EXPECT_TRUE(Has(hashes[2]));
  EXPECT_TRUE(allocator_.Charge(800).ok());
  allocator_.Refund(800);
}

class KeptBytes : public ::testing::Test {
 protected:
  void SetUp() override {
    client_.Ask(R"(commands { open { protocol_version: 3 task { job: "worker" } } })");
  }
  void TearDown() override { EXPECT_TRUE(Computes(worker_.address())); }

  // Handle 1.
  v1::Reply Upload(const std::string& dtype, const std::string& content) {
    return client_.Ask(Cat("commands { upload { handle: 1 tensor { dtype: ", dtype,
                           " shape: 3 byte_size: 3 content: '", content, "' } sha256: '",
                           absl::CEscape(HashOfAbc()), "' } } commands { read: 1 }"));
  }
  bool Recall(const std::string& tensor, int device = 0) {
    const v1::Reply reply =
        client_.Ask(Cat("commands { recall { wanted { handle: 2 device: ", device, " tensor { ",
                        tensor, " } sha256: '", absl::CEscape(HashOfAbc()), "' } wanted {} } }"));
    EXPECT_THAT(reply.found(), ElementsAre(::testing::_, false));
    return reply.found_size() > 0 && reply.found(0);
  }
  v1::Reply Recalled() { return client_.Ask("commands { read: 2 }"); }

  WorkerProcess worker_;
  RawClient client_{worker_};
};

TEST_F(KeptBytes, AFalseHashFailsTheHandleAndKeepsNothing) {
  EXPECT_THAT(Upload("DT_INT8", "abd").message(), HasSubstr("SHA-256"));
  EXPECT_FALSE(Recall("dtype: DT_INT8 shape: 3"));
  EXPECT_THAT(Recalled().message(), HasSubstr("unknown tensor handle"));
  EXPECT_EQ(Upload("DT_INT8", "abc").tensor().content(), "abc");
  EXPECT_TRUE(Recall("dtype: DT_INT8 shape: 3"));
  EXPECT_THAT(Upload("DT_INT8", "abd").message(), HasSubstr("SHA-256"));
}

TEST_F(KeptBytes, ReadingThemAsBoolsLeavesThemAlone) {
  EXPECT_EQ(Upload("DT_BOOL", "abc").tensor().content(), "\1\1\1");
  EXPECT_TRUE(Recall("dtype: DT_BOOL shape: 3"));
  EXPECT_EQ(Recalled().tensor().content(), "\1\1\1");
  EXPECT_TRUE(Recall("dtype: DT_UINT8 shape: [1, 3]"));
  EXPECT_EQ(Recalled().tensor().content(), "abc");
}

TEST_F(KeptBytes, ARecallThatDoesNotFitThemFailsItsHandle) {
  Upload("DT_INT8", "abc");
  for (const char* tensor : {"dtype: DT_INT8 shape: 4", "dtype: DT_FLOAT", "dtype: DT_STRING",
                             "dtype: DT_RESOURCE", "dtype: DT_INT8 shape: -3", ""}) {
    EXPECT_TRUE(Recall(tensor));
    EXPECT_EQ(Recalled().code(), TF_INVALID_ARGUMENT) << tensor;
  }
  EXPECT_TRUE(Recall("dtype: DT_INT8 shape: 3", /*device=*/99));
  EXPECT_THAT(Recalled().message(), HasSubstr("unknown device"));
}

TEST_F(KeptBytes, FunctionsAreAddedAllOrNone) {
  const std::string def = SerializeText("signature { name: 'f' }", tf::FunctionDef());
  client_.SendText(Cat("commands { upload { handle: 3 tensor { dtype: DT_UINT8 shape: ", def.size(),
                       " byte_size: ", def.size(), " content: '", absl::CEscape(def), "' } } }"));
  const std::string call =
      "commands { define_op { id: 1 name: 'f' } } commands { execute { op: 1 reply: true } }";
  for (const char* dtype : {"DT_UINT8", "DT_INT8"}) {
    Upload(dtype, "abc");
    EXPECT_THAT(client_.Ask("commands { add_functions { handles: [3, 1] } }").message(),
                HasSubstr("handle 1 holds no FunctionDef"));
  }
  EXPECT_EQ(client_.Ask(call).code(), TF_NOT_FOUND);
  EXPECT_EQ(client_.Ask("commands { add_functions { handles: 3 } }").code(), TF_OK);
  EXPECT_EQ(client_.Ask(call).code(), TF_OK);
}

}  // namespace
}  // namespace eagerd::testing
