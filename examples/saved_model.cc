// Loads a SavedModel and runs it on one row of floats. It builds against libtensorflow too.
//
//   saved_model MODEL_DIR INPUT_TENSOR OUTPUT_TENSOR VALUE...
//
// `eagerd run MODEL_DIR` shows the names of the tensors.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tensorflow/c/c_api.h"

namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void Check(const TF_Status* status) {
  if (TF_GetCode(status) != TF_OK) throw std::runtime_error(TF_Message(status));
}

void DeleteSession(TF_Session* session) {
  const Owned<TF_Status> status(TF_NewStatus(), TF_DeleteStatus);
  TF_DeleteSession(session, status.get());
}

// The name is "operation:index", or "operation" for index 0.
TF_Output FindTensor(TF_Graph* graph, const std::string& name) {
  const size_t colon = name.find(':');
  TF_Operation* operation = TF_GraphOperationByName(graph, name.substr(0, colon).c_str());
  if (operation == nullptr) throw std::runtime_error("the model has no tensor " + name);
  return {operation, colon == std::string::npos ? 0 : std::stoi(name.substr(colon + 1))};
}

std::vector<float> Predict(const char* folder, const char* input_name, const char* output_name,
                           const std::vector<float>& row) {
  const Owned<TF_Status> status(TF_NewStatus(), TF_DeleteStatus);
  const Owned<TF_Graph> graph(TF_NewGraph(), TF_DeleteGraph);
  const Owned<TF_SessionOptions> options(TF_NewSessionOptions(), TF_DeleteSessionOptions);
  const char* tag = "serve";
  const Owned<TF_Session> session(
      TF_LoadSessionFromSavedModel(options.get(), nullptr, folder, &tag, 1, graph.get(), nullptr,
                                   status.get()),
      DeleteSession);
  Check(status.get());
  const TF_Output feed = FindTensor(graph.get(), input_name);
  const TF_Output fetch = FindTensor(graph.get(), output_name);

  const int64_t dims[] = {1, static_cast<int64_t>(row.size())};
  const Owned<TF_Tensor> input(TF_AllocateTensor(TF_FLOAT, dims, 2, row.size() * sizeof(float)),
                               TF_DeleteTensor);
  std::copy(row.begin(), row.end(), static_cast<float*>(TF_TensorData(input.get())));
  TF_Tensor* const inputs[] = {input.get()};
  TF_Tensor* result = nullptr;
  TF_SessionRun(session.get(), nullptr, &feed, inputs, 1, &fetch, &result, 1, nullptr, 0, nullptr,
                status.get());
  Check(status.get());

  const Owned<TF_Tensor> output(result, TF_DeleteTensor);
  if (TF_TensorType(result) != TF_FLOAT) throw std::runtime_error("the output is not float32");
  const auto* values = static_cast<const float*>(TF_TensorData(result));
  return {values, values + TF_TensorElementCount(result)};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 5) {
    throw std::runtime_error("usage: saved_model MODEL_DIR INPUT_TENSOR OUTPUT_TENSOR VALUE...");
  }
  std::vector<float> row;
  for (int i = 4; i < argc; ++i) row.push_back(std::stof(argv[i]));
  for (const float value : Predict(argv[1], argv[2], argv[3], row)) std::cout << value << '\n';
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
