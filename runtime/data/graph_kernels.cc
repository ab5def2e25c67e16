// A dataset as a graph of the ops that make it, which is how tf.distribute moves one between tasks.
#include <map>
#include <set>

#include "eagerd/tf/graph.pb.h"
#include "runtime/core/attr_encoding.h"
#include "runtime/core/container.h"
#include "runtime/data/constant.h"
#include "runtime/data/stage.h"
#include "runtime/ops/function_library.h"
#include "runtime/ops/registry.h"

namespace eagerd::data {
namespace {

// The op that stands for a resource argument of a dataset op, which is never read; or null.
const char* DummyFor(std::string_view argument) {
  if (argument == "seed_generator") return "DummySeedGenerator";
  return argument == "cache" ? "DummyMemoryCache" : nullptr;
}

class GraphWriter {
 public:
  explicit GraphWriter(const KernelContext& context)
      : context_(context), charge_(context.device().allocator()) {}

  StatusOr<std::string> Serialize(const Tensor& dataset) {
    tf::NodeDef result;
    EAGERD_ASSIGN_OR_RETURN(*result.add_input(), AddValue(dataset, 0));
    result.set_name("dataset");
    result.set_op("_Retval");
    EncodeAttr(DType::kVariant, (*result.mutable_attr())["T"]);
    EncodeAttr(int64_t{0}, (*result.mutable_attr())["index"]);
    *graph_.add_node() = std::move(result);
    return graph_.SerializeAsString();
  }

 private:
  // These return the name of the node that gives the value.
  StatusOr<std::string> AddValue(const Tensor& value, int depth) {
    if (!Extent::Of(value).holds_state) return AddConstant(value);
    const auto* dataset = AsVariant<Dataset>(value);
    if (dataset == nullptr || !dataset->parts().recipe) {
      return Unimplemented("a dataset that holds a ", NameOf(value.dtype()),
                           " cannot be serialised");
    }
    if (depth == kMaxPipelineDepth) {
      return ResourceExhausted("datasets hold each other more than ", depth, " deep");
    }
    std::string& name = written_[dataset];
    if (name.empty()) {
      EAGERD_ASSIGN_OR_RETURN(name, AddOp(*dataset->parts().recipe, depth));
    }
    return name;
  }

  StatusOr<std::string> AddOp(const Dataset::Recipe& recipe, int depth) {
    tf::NodeDef node;
    node.set_op(recipe.op.name());
    EncodeAttrs(recipe.op.attrs(), *node.mutable_attr());
    for (size_t i = 0; i < recipe.inputs.size(); ++i) {
      tf::NodeDef dummy;
      if (const char* op = DummyFor(recipe.op.inputs()[i].arg->name)) dummy.set_op(op);
      EAGERD_ASSIGN_OR_RETURN(*node.add_input(), dummy.op().empty()
                                                     ? AddValue(recipe.inputs[i], depth + 1)
                                                     : AddNode(std::move(dummy)));
    }
    for (const std::shared_ptr<Callable>& function : recipe.functions) {
      for (const tf::FunctionDef* definition : function->Definitions()) {
        if (!functions_.insert(definition->signature().name()).second) continue;
        EAGERD_RETURN_IF_ERROR(Grow(definition->ByteSizeLong()));
        *graph_.mutable_library()->add_function() = *definition;
      }
    }
    return AddNode(std::move(node));
  }

  StatusOr<std::string> AddConstant(const Tensor& value) {
    tf::NodeDef node;
    node.set_op("Const");
    EncodeAttr(value.dtype(), (*node.mutable_attr())["dtype"]);
    tf::TensorProto& proto = *(*node.mutable_attr())["value"].mutable_tensor();
    EAGERD_RETURN_IF_ERROR(EncodeConstant(context_, value, proto));
    return AddNode(std::move(node));
  }

  StatusOr<std::string> AddNode(tf::NodeDef node) {
    node.set_name(Cat(node.op(), "_", graph_.node_size()));
    constexpr size_t kFraming = 16;
    EAGERD_RETURN_IF_ERROR(Grow(node.ByteSizeLong() + kFraming));
    return (*graph_.add_node() = std::move(node)).name();
  }

  Status Grow(size_t bytes) {
    constexpr size_t kMaxBytes = size_t{2000} << 20;  // A little under what a message can hold.
    bytes_ += bytes;
    if (bytes_ > kMaxBytes) {
      return ResourceExhausted("a serialised dataset may take at most ", kMaxBytes, " bytes");
    }
    return charge_.SetRoughly(bytes_, "a serialised dataset");
  }

  const KernelContext& context_;
  tf::GraphDef graph_;
  std::map<const Dataset*, std::string> written_;
  std::set<std::string> functions_;
  size_t bytes_ = 0;
  MemoryCharge charge_;
};

Status ToGraph(KernelContext& context) {
  EAGERD_RETURN_IF_ERROR(Dataset::In(context.input(0)).status());
  EAGERD_ASSIGN_OR_RETURN(const std::string graph,
                          GraphWriter(context).Serialize(context.input(0)));
  return SetStringResult(context, graph);
}

// Makes a graph the body of a function that returns the input of its _Retval node.
class GraphReader {
 public:
  explicit GraphReader(tf::GraphDef& graph) : graph_(graph) {
    for (tf::NodeDef& node : *graph.mutable_node()) nodes_[node.name()] = &node;
  }

  StatusOr<tf::FunctionDef> ToFunction() {
    for (const tf::NodeDef& node : graph_.node()) ReplaceResourcesOf(node);
    tf::FunctionDef function;
    function.mutable_signature()->set_name("serialised dataset");
    tf::OpDef::ArgDef& result = *function.mutable_signature()->add_output_arg();
    result.set_name("dataset");
    result.set_type(static_cast<tf::DataType>(DType::kVariant));
    for (tf::NodeDef& node : *graph_.mutable_node()) {
      for (std::string& input : *node.mutable_input()) {
        EAGERD_ASSIGN_OR_RETURN(input, InFunctionForm(input));
      }
    }
    for (tf::NodeDef& node : *graph_.mutable_node()) {
      if (node.op() != "_Retval") {
        *function.add_node_def() = std::move(node);
      } else if (node.input_size() == 1) {
        (*function.mutable_ret())["dataset"] = node.input(0);
      }
    }
    if (function.ret().empty()) return InvalidArgument("the graph has no result");
    return function;
  }

 private:
  // TensorFlow writes the handles of its own caches and seed generators as constants.
  void ReplaceResourcesOf(const tf::NodeDef& node) {
    const OpSchema* schema = OpRegistry::Global().Find(node.op());
    if (schema == nullptr || schema->inputs.empty() || node.input().empty()) return;
    const char* dummy = DummyFor(schema->inputs.back().name);
    const auto source = nodes_.find(*node.input().rbegin());
    if (dummy == nullptr || source == nodes_.end()) return;
    source->second->set_op(dummy);
    source->second->clear_attr();
  }

  // "node:2" becomes "node:output:2". Each op that makes a dataset has one output argument.
  StatusOr<std::string> InFunctionForm(const std::string& input) const {
    if (input.starts_with('^')) return input;
    const size_t colon = input.find(':');
    const std::string name = input.substr(0, colon);
    const auto source = nodes_.find(name);
    if (source == nodes_.end()) return InvalidArgument("the graph has no node '", name, "'");
    const std::string& op = source->second->op();
    const OpSchema* schema = OpRegistry::Global().Find(op);
    if (schema == nullptr) return UnknownOpError(op);
    if (schema->outputs.size() != 1) return InvalidArgument("a dataset's graph cannot use ", op);
    return Cat(name, ":", schema->outputs[0].name,
               colon == std::string::npos ? ":0" : input.substr(colon));
  }

  tf::GraphDef& graph_;
  std::map<std::string, tf::NodeDef*> nodes_;
};

Status FromGraph(KernelContext& context) {
  const std::string_view bytes = context.input(0).elements<StringElement>()[0].view();
  tf::GraphDef graph;
  if (!std::in_range<int>(bytes.size()) ||
      !graph.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return InvalidArgument("input 'graph_def' is not a serialised graph");
  }
  EAGERD_ASSIGN_OR_RETURN(const tf::FunctionDef definition, GraphReader(graph).ToFunction());
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Callable> function,
                          context.functions().Import(definition, graph.library()));
  EAGERD_ASSIGN_OR_RETURN(Tensors results, function->Call(context.caller(), {}));
  EAGERD_RETURN_IF_ERROR(Dataset::In(results[0]).status());
  return SetResult(context, 0, std::move(results[0]));
}

}  // namespace

void RegisterGraphKernels(KernelRegistry& kernels) {
  AddHostKernel(kernels, "DatasetToGraphV2", ToGraph);
  AddHostKernel(kernels, "DatasetFromGraph", FromGraph);
}

}  // namespace eagerd::data
