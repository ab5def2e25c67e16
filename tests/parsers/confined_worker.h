// The worker that the targets attack, in their own process.
#pragma once

#include "server/worker.h"
#include "wire/address.h"

namespace eagerd::parsers {

// It listens on a socket in a temporary folder, and has no data directory, so no op reaches a file.
// It may dial no peer. Should it try all the same, the process ends before it connects.
Worker& ConfinedWorker();
const Address& ConfinedWorkerAddress();

// Waits for all sessions to end, and requires that their memory is then free.
void RequireIdleWorker();

}  // namespace eagerd::parsers
