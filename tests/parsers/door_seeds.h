// Each of Programs(), as the calls that a client of either kind would make.
#pragma once

#include "tests/parsers/target.h"

namespace eagerd::parsers {

Inputs NativeDoorSeeds();
Inputs StockDoorSeeds();

}  // namespace eagerd::parsers
