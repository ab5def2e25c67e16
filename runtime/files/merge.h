// Joins the checkpoints that several tasks saved into one.
#pragma once

#include "runtime/files/saved_checkpoint.h"

namespace eagerd {

struct MergeOptions {
  bool skips_missing_parts = false;
  bool removes_empty_folders = false;  // Those of the parts.
};

// The parts are removed once the whole is in place, and are left as they were if it fails.
Status MergeCheckpoints(const DataDirectory& directory, const std::vector<CheckpointPrefix>& parts,
                        const CheckpointPrefix& destination, const MergeOptions& options,
                        const checkpoint::ReadBudget& budget);

}  // namespace eagerd
