// A client that saves and restores float tensors on a real worker.
#pragma once

#include "tests/support/c_api.h"
#include "tests/support/process.h"
#include "tests/support/temp_folder.h"

namespace eagerd::testing {

inline Handle Text(const std::string& text) { return StringsHandle({}, {text}); }
inline Handle Texts(const Strings& texts) { return StringsHandle({std::ssize(texts)}, texts); }

class Client {
 public:
  // With no address, its worker is a private one.
  explicit Client(const Strings& address) : context_(NewContext({.workers = address})) {}

  // Names the tensors "0", "1" and so on.
  CStatus Save(const std::string& prefix, const std::vector<Handle>& tensors) const {
    const Strings whole(tensors.size());
    return Op(context_.get(), "SaveV2", {Text(prefix), Names(tensors.size()), Texts(whole)})
        .InputList(tensors)
        .Try();
  }
  CStatus Save(const std::string& prefix, float value) const {
    return Save(prefix, {Floats({}, {value})});
  }

  CStatus Restore(const std::string& prefix, size_t count = 1,
                  std::vector<Handle>* tensors = nullptr) const {
    return Op(context_.get(), "RestoreV2", {Text(prefix), Names(count), Texts(Strings(count))})
        .Types("dtypes", std::vector<TF_DataType>(count, TF_FLOAT))
        .Try(tensors);
  }
  // The first element of the first tensor.
  float Value(const std::string& prefix) const {
    std::vector<Handle> tensors;
    Restore(prefix, 1, &tensors).ThrowIfError();
    return Read(tensors[0]).at(0);
  }

  CStatus Merge(const Strings& parts, const std::string& destination) const {
    return Op(context_.get(), "MergeV2Checkpoints", {Texts(parts), Text(destination)}).Try();
  }

  TFE_Context* context() const { return context_.get(); }

 private:
  static Handle Names(size_t count) {
    Strings names;
    while (names.size() < count) names.push_back(std::to_string(names.size()));
    return Texts(names);
  }

  Context context_;
};

inline WorkerProcess WorkerIn(const std::string& folder) {
  return WorkerProcess({"--data-dir", folder, "--cpu-memory-limit=64MiB"},
                       {"CUDA_VISIBLE_DEVICES="});
}

}  // namespace eagerd::testing
