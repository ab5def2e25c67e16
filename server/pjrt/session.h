// The stream of a session that is `for_pjrt`. See pjrt.proto.
#pragma once

#include "server/context.h"
#include "server/session_link.h"

namespace eagerd::pjrt {

// Serves it from after its Open to its end, and returns the stream's health. `config` is null if
// the worker hosts no plugin. `cancellation` tells that the client has gone.
Status ServeSession(const HostConfig* config, Context& context, Account& account, SessionLink& link,
                    const Cancellation& cancellation);

}  // namespace eagerd::pjrt
