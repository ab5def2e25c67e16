// How `_xla_table_id` shows in errors, metrics and traces.
#pragma once

#include <string>

#include "runtime/ops/bound_op.h"

namespace eagerd {

// Short, valid UTF-8, and with control characters escaped. Empty if the op names no table.
std::string TableNameOf(const BoundOp& op);

// Puts the name of the op's table, if it has one, before the message of an error.
Status BlameTable(const Status& status, const BoundOp& op);

}  // namespace eagerd
