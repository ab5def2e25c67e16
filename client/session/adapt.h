// Makes a graph's nodes fit to run as functions on a session's worker.
#pragma once

#include "client/session/stash.h"

namespace eagerd {

// A graph may name any machine's devices. A node keeps the type and index that it asks for if the
// cluster has such a device, and is otherwise left to the worker.
void LocalizeDevices(const Cluster& cluster, tf::FunctionDef& function);

// For the nodes of the graph itself. TensorFlow keeps their state under their names, whichever
// fetches they serve; a worker would keep it with each function.
void NameState(tf::FunctionDef& step);

// Moves large constants to `stash`, so that all functions share one copy, on the device that uses
// it. `scope` tells this function's nodes from those of others. Call it after LocalizeDevices.
Status StashConstants(std::string_view scope, const LogicalDevice& default_device, Stash& stash,
                      tf::FunctionDef& function);

}  // namespace eagerd
