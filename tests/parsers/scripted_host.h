// Stands where a PJRT plugin's host would. It runs nothing.
#pragma once

#include "inputs.pb.h"

namespace eagerd::parsers {

// Answers the daemon on `socket`, which it owns, with the script's replies and then empty ones,
// until the daemon hangs up. The real host takes much of a command on trust. This checks all that,
// and throws at the first promise that the daemon breaks.
void PlayHost(const PjrtSession& script, int socket);

}  // namespace eagerd::parsers
