// What resource variables need to stand in for reference variables.
#pragma once

namespace eagerd {

// On AssignVariableOp, the shape that a value must have if the variable has none yet. It is in no
// schema, and so does not travel to other tasks.
inline constexpr char kDeclaredShapeAttr[] = "_declared_shape";

}  // namespace eagerd
