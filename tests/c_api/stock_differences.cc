// All that differs when these tests run on a tf.distribute.Server.
#include "tests/support/stock_differences.h"

namespace eagerd::testing {
namespace {

constexpr char kFaultyBody[] = "FunctionTest.AFaultyBodyFailsItsCallAndSaysWhere";
constexpr char kMalformedGraph[] = "LoweredFlowTest.AMalformedGraphIsAnErrorAndNeverAHang";

constexpr char kNoFlags[] = "a stock worker has no --cpu-memory-limit";
constexpr char kNoTimings[] = "EagerService returns no timings";
constexpr char kNoRecursion[] =
    "a stock worker has no limit on recursion, so the client refuses it";
constexpr char kWording[] = "TensorFlow finds the same fault, in its own words";
constexpr char kLenient[] = "TensorFlow lets a result be dead, or lie inside a loop";
constexpr char kNoType[] = "the node's input has no type to infer, which TensorFlow notices first";

[[maybe_unused]] const bool kInstalled = ExpectStockDifferences({
    {"ClusterTest.ListsEveryTasksDevices", "Which is: 268435456", kNoFlags},
    {"SyncErrorTest.AnUploadThat", "Actual: OK", kNoFlags},
    {"ClusterTest.TheTargetServesAProgramWithNoServerDef", "first_.process().Output()",
     "it reads eagerd's log"},
    {"OpTest.ListsTheOpsAndTheWorkersKernels", "TF_GetAllRegisteredKernels",
     "TensorFlow has no ShardedEmbedding ops"},

    {"RunMetadataTest.TimesEachOpAndFunctionNodeInTurn", "dev_stats_size()", kNoTimings},
    {"RunMetadataTest.AFullBufferLosesNothing", "dev_stats_size()", kNoTimings},

    {"ControlFlowTest.AFunctionMayCallItself", "can crash a stock worker", kNoRecursion},
    {"ControlFlowTest.RunawayRecursion", "can crash a stock worker", kNoRecursion},
    {"ControlFlowTest.RecursionWithManySlots", "can crash a stock worker", kNoRecursion},
    {"ControlFlowTest.APythonCallbackIsRefused", "type list attr not found: Tout",
     "TensorFlow has the op, and finds the test's node incomplete"},

    {"FunctionTest.AnyOpThatNamesAReplacedFunction", "Actual: { -3 }",
     "TensorFlow keeps the op's kernel, and the old function with it"},
    {kFaultyBody, "NOT_FOUND: f: Op type not registered 'Cheese'", kWording},
    {kFaultyBody, "INVALID_ARGUMENT: f: Invalid ret types y", kWording},
    {kFaultyBody, "INVALID_ARGUMENT: f: Duplicated ret name: x", kWording},
    {kFaultyBody, "INVALID_ARGUMENT: f: Cannot assign a device for operation out", kWording},
    {kFaultyBody, "INVALID_ARGUMENT: f: {{function_node f}} In[0] ", kWording},
    {kFaultyBody, "NOT_FOUND: f: type attr not found: T", kNoType},
    {kMalformedGraph, "INVALID_ARGUMENT: f: {{function_node f}} Invalid Exit op", kWording},
    {kMalformedGraph, "INVALID_ARGUMENT: f: {{node sum}} has inputs from different", kWording},
    {kMalformedGraph, "INVALID_ARGUMENT: f: input inputs[1] expected type int32", kWording},
    {kMalformedGraph, "Node name contains invalid characters", kWording},
    {kMalformedGraph, "NOT_FOUND: f: type attr not found: T", kNoType},
    {kMalformedGraph, "Actual: OK", kLenient},
    {"LoweredFlowTest.AResourceIsDead", "Actual: OK", kLenient},
});

}  // namespace
}  // namespace eagerd::testing
