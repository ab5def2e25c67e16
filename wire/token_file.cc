#include "wire/token_file.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace eagerd {
namespace {

// Both travel in a call's headers, of which gRPC takes 8 KiB.
constexpr size_t kLongestWord = 2048;

std::vector<std::string> WordsBeforeComment(absl::string_view line) {
  std::vector<std::string> words = absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  const auto begins_comment = [](const std::string& word) { return word.front() == '#'; };
  words.erase(std::ranges::find_if(words, begins_comment), words.end());
  return words;
}

Status CheckWords(const std::vector<std::string>& words) {
  if (!std::ranges::all_of(words, IsPrintableWord)) {
    return InvalidArgument("a name or token must be at most ", kLongestWord,
                           " characters of printable ASCII, in a file saved as UTF-8");
  }
  if (words.size() > 2) return InvalidArgument("expected NAME TOKEN, but found more words");
  return OkStatus();
}

}  // namespace

StatusOr<std::vector<NamedToken>> ParseTokenFile(std::string_view text) {
  std::vector<NamedToken> tokens;
  std::map<std::string, int> line_of_token;
  int number = 0;
  int unnamed_line = 0;
  const std::string lines = absl::StrReplaceAll(ToAbsl(text), {{"\r\n", "\n"}, {"\r", "\n"}});
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    ++number;
    const std::vector<std::string> words = WordsBeforeComment(line);
    if (words.empty()) continue;
    EAGERD_RETURN_IF_ERROR(Annotate(CheckWords(words), Cat("line ", number)));
    if (const auto [first, is_new] = line_of_token.emplace(words.back(), number); !is_new)
      return InvalidArgument("line ", number, ": line ", first->second, " has the same token");
    if (words.size() == 1 && unnamed_line == 0) unnamed_line = number;
    tokens.push_back({words.size() == 2 ? words.front() : "", words.back()});
  }
  if (unnamed_line != 0 && tokens.size() > 1) {
    return InvalidArgument("line ", unnamed_line,
                           ": a file with several tokens must name each, as NAME TOKEN");
  }
  return tokens;
}

bool IsPrintableWord(std::string_view text) {
  return !text.empty() && text.size() <= kLongestWord &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isgraph(c); });
}

}  // namespace eagerd
