#include "server/token_table.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "wire/credential_file.h"

namespace eagerd {
namespace {

constexpr size_t kShortestSafeToken = 16;

}  // namespace

StatusOr<std::unique_ptr<TokenTable>> TokenTable::Open(std::string path) {
  std::unique_ptr<TokenTable> table(new TokenTable(std::move(path)));
  const std::lock_guard lock(table->mutex_);
  EAGERD_RETURN_IF_ERROR(table->Adopt(ReadCredentialFile(table->path_)));
  if (table->entries_.empty()) return InvalidArgument(table->path_, ": it holds no token");
  return table;
}

std::optional<std::string> TokenTable::NameOf(std::string_view token) {
  // Digests have one length, so not even that of a token shows.
  const std::optional<Digest> digest = DigestOf(token);
  if (!digest) return std::nullopt;
  const std::lock_guard lock(mutex_);
  Refresh();
  const Entry* match = nullptr;
  for (const Entry& entry : entries_) {
    if (CRYPTO_memcmp(entry.digest.data(), digest->data(), digest->size()) == 0) match = &entry;
  }
  return match != nullptr ? std::optional(match->named.name) : std::nullopt;
}

std::optional<std::string> TokenTable::Find(absl::FunctionRef<bool(const std::string&)> is_wanted) {
  const std::lock_guard lock(mutex_);
  Refresh();
  for (const Entry& entry : entries_) {
    if (is_wanted(entry.named.name)) return entry.named.token;
  }
  return std::nullopt;
}

TokenSummary TokenTable::Summarise() {
  const std::lock_guard lock(mutex_);
  Refresh();
  TokenSummary summary = {.version = version_};
  for (const Entry& entry : entries_) summary.names.insert(entry.named.name);
  return summary;
}

std::optional<TokenTable::Digest> TokenTable::DigestOf(std::string_view token) {
  static_assert(sizeof(Digest) == SHA256_DIGEST_LENGTH);
  Digest digest;
  const auto* const bytes = reinterpret_cast<const unsigned char*>(token.data());
  if (SHA256(bytes, token.size(), digest.data()) == nullptr) return std::nullopt;
  return digest;
}

Status TokenTable::Adopt(const StatusOr<std::string>& text) {
  last_read_ = text;
  EAGERD_RETURN_IF_ERROR(text.status());
  const StatusOr<std::vector<NamedToken>> tokens = ParseTokenFile(*text);
  if (!tokens.ok()) return Annotate(tokens.status(), path_);
  std::vector<Entry> entries;
  for (const NamedToken& named : *tokens) {
    const std::optional<Digest> digest = DigestOf(named.token);
    if (!digest) return Internal("OpenSSL cannot compute SHA-256");
    entries.push_back({named, *digest});
  }
  entries_ = std::move(entries);
  ++version_;
  const auto is_short = [](const NamedToken& each) {
    return each.token.size() < kShortestSafeToken;
  };
  if (std::ranges::any_of(*tokens, is_short)) {
    spdlog::warn("{} has a token of under {} characters, which may be guessed", path_,
                 kShortestSafeToken);
  }
  return OkStatus();
}

void TokenTable::Refresh() {
  const StatusOr<std::string> text = ReadCredentialFile(path_);
  if (text == last_read_) return;
  if (const Status adopted = Adopt(text); adopted.ok()) {
    spdlog::info("reloaded {}, with {} tokens", path_, entries_.size());
  } else {
    spdlog::error("keeping the old tokens: {}", ToStd(adopted.message()));
  }
}

}  // namespace eagerd
