#include "runner/model_run.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "tensorflow/c/c_api.h"

namespace eagerd {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Status ToStatus(const TF_Status* status) {
  return {static_cast<absl::StatusCode>(TF_GetCode(status)), TF_Message(status)};
}

void DeleteSession(TF_Session* session) {
  const Owned<TF_Status> status(TF_NewStatus(), TF_DeleteStatus);
  TF_DeleteSession(session, status.get());
}

StatusOr<TF_Output> FindTensor(TF_Graph* graph, const std::string& name) {
  const size_t colon = name.find(':');
  TF_Output output = {TF_GraphOperationByName(graph, name.substr(0, colon).c_str()), 0};
  if (output.oper == nullptr ||
      (colon != std::string::npos && !absl::SimpleAtoi(name.substr(colon + 1), &output.index))) {
    return NotFound("the signature names the tensor '", name, "', which the graph lacks");
  }
  return output;
}

// Its strings point into `tensor`.
StatusOr<Owned<TF_Tensor>> ToC(const Tensor& tensor) {
  const bool has_strings = tensor.dtype() == DType::kString;
  const size_t size = has_strings ? tensor.num_elements() * sizeof(TF_TString) : tensor.byte_size();
  Owned<TF_Tensor> result(
      TF_AllocateTensor(static_cast<TF_DataType>(tensor.dtype()), tensor.shape().dims().data(),
                        tensor.shape().rank(), size),
      TF_DeleteTensor);
  if (result == nullptr) return ResourceExhausted("no memory for an input of ", size, " bytes");
  void* data = TF_TensorData(result.get());
  if (!has_strings) {
    std::copy_n(static_cast<const char*>(tensor.data()), size, static_cast<char*>(data));
    return result;
  }
  auto* string = static_cast<TF_TString*>(data);
  for (const StringElement& element : tensor.elements<StringElement>()) {
    TF_StringInit(string);
    TF_StringAssignView(string++, element.view().data(), element.view().size());
  }
  return result;
}

StatusOr<Tensor> FromC(const TF_Tensor* tensor) {
  const auto dtype = static_cast<DType>(TF_TensorType(tensor));
  if (!kValueTypes.contains(dtype)) return InvalidArgument("an output is a ", NameOf(dtype));
  Dims dims(TF_NumDims(tensor));
  for (int axis = 0; axis < dims.size(); ++axis) dims[axis] = TF_Dim(tensor, axis);
  EAGERD_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(dims));
  EAGERD_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(dtype, shape));
  const void* data = TF_TensorData(tensor);
  if (dtype != DType::kString) {
    std::copy_n(static_cast<const char*>(data), result.byte_size(),
                static_cast<char*>(result.data()));
    return result;
  }
  const auto* string = static_cast<const TF_TString*>(data);
  for (StringElement& element : result.elements<StringElement>()) {
    element = StringElement({TF_StringGetDataPointer(string), TF_StringGetSize(string)});
    ++string;
  }
  return result;
}

StatusOr<std::vector<Tensor>> RunSession(TF_Session* session, TF_Graph* graph,
                                         const ModelRun& run) {
  std::vector<TF_Output> feeds, fetches;
  std::vector<Owned<TF_Tensor>> owned;
  std::vector<TF_Tensor*> inputs, outputs(run.fetches.size());
  for (const auto& [name, tensor] : run.feeds) {
    EAGERD_ASSIGN_OR_RETURN(feeds.emplace_back(), FindTensor(graph, name));
    EAGERD_ASSIGN_OR_RETURN(Owned<TF_Tensor> input, ToC(tensor));
    inputs.push_back(owned.emplace_back(std::move(input)).get());
  }
  for (const std::string& name : run.fetches) {
    EAGERD_ASSIGN_OR_RETURN(fetches.emplace_back(), FindTensor(graph, name));
  }
  const Owned<TF_Status> status(TF_NewStatus(), TF_DeleteStatus);
  TF_SessionRun(session, nullptr, feeds.data(), inputs.data(), feeds.size(), fetches.data(),
                outputs.data(), fetches.size(), nullptr, 0, nullptr, status.get());
  EAGERD_RETURN_IF_ERROR(ToStatus(status.get()));
  for (TF_Tensor* output : outputs) owned.emplace_back(output, TF_DeleteTensor);
  std::vector<Tensor> results;
  for (const TF_Tensor* output : outputs) {
    EAGERD_ASSIGN_OR_RETURN(results.emplace_back(), FromC(output));
  }
  return results;
}

}  // namespace

StatusOr<std::vector<Tensor>> Execute(const ModelRun& run) {
  const Owned<TF_Status> status(TF_NewStatus(), TF_DeleteStatus);
  const Owned<TF_Graph> graph(TF_NewGraph(), TF_DeleteGraph);
  const Owned<TF_SessionOptions> options(TF_NewSessionOptions(), TF_DeleteSessionOptions);
  TF_SetTarget(options.get(), run.target.c_str());
  std::vector<const char*> tags;
  tags.reserve(run.tags.size());
  for (const std::string& tag : run.tags) tags.push_back(tag.c_str());
  const Owned<TF_Session> session(
      TF_LoadSessionFromSavedModel(options.get(), nullptr, run.folder.c_str(), tags.data(),
                                   tags.size(), graph.get(), nullptr, status.get()),
      DeleteSession);
  EAGERD_RETURN_IF_ERROR(ToStatus(status.get()));
  return RunSession(session.get(), graph.get(), run);
}

}  // namespace eagerd
