// Each file in this folder fills in its part of the table.
#pragma once

#include "runtime/cpu/element_types.h"
#include "runtime/cpu/loops.h"

// Tells the vectoriser that no iteration of the next loop reads what another writes.
#ifdef __clang__
#define EAGERD_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define EAGERD_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
// GCC 12 finds fault with its own AVX-512 intrinsics.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

namespace eagerd::cpu {

void InstallElementLoops(Loops& loops);
// Replaces some of the element loops.
void InstallPacketMathLoops(Loops& loops);
void InstallCopyLoops(Loops& loops);
void InstallReduceLoops(Loops& loops);
void InstallGemmLoops(Loops& loops);
void InstallChannelProductLoops(Loops& loops);
void InstallDirectProductLoops(Loops& loops);
void InstallDirectDepthwiseLoops(Loops& loops);
void InstallPoolLoops(Loops& loops);

}  // namespace eagerd::cpu
