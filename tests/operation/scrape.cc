#include "tests/operation/scrape.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <regex>
#include <sstream>

namespace eagerd::testing {
namespace {

std::string HttpGet(int port, const std::string& path) {
  const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in name = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const std::string request = "GET " + path + " HTTP/1.0\r\n\r\n";
  std::string response;
  if (connect(connection, reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0 &&
      write(connection, request.data(), request.size()) > 0) {
    std::array<char, 4096> block;
    for (ssize_t size = 0; (size = read(connection, block.data(), block.size())) > 0;)
      response.append(block.data(), size);
  }
  close(connection);
  return response;
}

}  // namespace

Samples Scrape(WorkerProcess& worker) {
  const std::string log = worker.process().Output();
  std::smatch match;
  if (!std::regex_search(log, match, std::regex(R"(http://127\.0\.0\.1:(\d+)/metrics)")))
    throw std::runtime_error("the worker serves no metrics: " + log);
  const std::string response = HttpGet(std::stoi(match[1]), "/metrics");
  if (!response.starts_with("HTTP/1.1 200")) throw std::runtime_error("bad response: " + response);

  static const std::regex kSample(R"((\w+(\{(\w+="(?:[^"\\]|\\["\\n])*",?)+\})?) (\S+))");
  Samples samples;
  std::istringstream body(response.substr(response.find("\r\n\r\n") + 4));
  for (std::string line; std::getline(body, line);) {
    if (line.starts_with("# ")) continue;
    if (std::regex_match(line, match, kSample)) {
      EXPECT_TRUE(samples.emplace(match[1], std::stod(match[4])).second) << line;
    } else {
      ADD_FAILURE() << "malformed line: " << line;
    }
  }
  return samples;
}

}  // namespace eagerd::testing
