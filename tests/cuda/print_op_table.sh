#!/usr/bin/env bash
# print_op_table.sh DAEMON MACHINES: prints docs/op-table.md, asking the daemon on the driver double.
set -euo pipefail

cat <<'TEXT'
# Table of ops

Generated from the registry by `ninja -C build op_table`. `eagerd ops [ADDRESS]` prints the same for
this machine or for a running worker. [Ops](ops.md) has the rest.

Each cell gives the types that the op's type attributes may have on that device. *floats* are
float16, bfloat16, float32 and float64; *integers* are the *signed* and *unsigned* ones of 8 to 64
bits; *reals* are both, and *numbers* add *complex*. Names that start with `_` are those that
TensorFlow's optimiser puts into functions.

TEXT
unset CUDA_VISIBLE_DEVICES EAGERD_PLUGINS
LD_LIBRARY_PATH=$2/complete${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$1" ops --log-level error
