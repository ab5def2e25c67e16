// Which rows of which shards a batch of ids names.
#pragma once

#include "runtime/device/kernel.h"

namespace eagerd {

// Kernels for the host, whose cost depends on the batch and not on the table. embedding_steps.h
// describes them.
Status PlanEmbeddingLookup(KernelContext& context);
Status PlanEmbeddingUpdate(KernelContext& context);

}  // namespace eagerd
