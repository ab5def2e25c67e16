// The attributes of the ops that TensorFlow's graph optimiser inserts. Each means the same in all
// of them, but every op lists its own choice in its own order.
#pragma once

#include "runtime/ops/schema.h"

namespace eagerd {

// `names` has spaces between them. "T" is any float type. `rank` is 5 for an op on volumes.
SchemaBuilder AddRewriteAttrs(SchemaBuilder op, std::string_view names, int rank = 4);

}  // namespace eagerd
