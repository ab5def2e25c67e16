// A sharded table on workers, beside a plain model of it.
#pragma once

#include <map>
#include <set>

#include "eagerd/eagerd.h"
#include "tests/support/c_api.h"
#include "tests/support/process.h"
#include "tests/support/trace.h"

namespace eagerd::testing {

using Attrs = std::map<std::string, std::string>;
using Reals = std::vector<float>;

inline constexpr int64_t kPad = INT32_MAX;

struct Batch {
  // With repeats, and with padding whose weights are NaN.
  static Batch Random(int seed, int64_t samples, int64_t per_sample, int64_t rows);
  // All weights are 1.
  static Batch Of(int64_t samples, std::vector<int64_t> ids);

  Handle Ids() const;
  Handle Weights() const { return Floats({samples, per_sample}, weights); }

  int64_t samples;
  int64_t per_sample;
  std::vector<int64_t> ids;
  Reals weights;
  bool is_int64 = false;
  int64_t pad = kPad;
};

// Numbers are multiples of 1/8, so that all but Adagrad's arithmetic is exact in any order.
Reals Pattern(int64_t count, int seed);

class Table {
 public:
  static constexpr float kRate = 0.5F;
  static constexpr float kEpsilon = 0.25F;

  // A shard on each device. Its ops get `attrs`, and it is split as they say.
  Table(TFE_Context* context, Strings devices, int64_t rows, int64_t width, Attrs attrs = {});

  void AddAccumulators(const Strings& devices);
  Reals GradientValues(const Batch& batch) const { return Pattern(batch.samples * width_, 5); }
  Handle Gradient(const Batch& batch) const;

  // These make ops, and leave the model alone.
  Op Lookup(const Batch& batch) const;
  Op Sgd(const Batch& batch) const;
  Op Adagrad(const Batch& batch) const;

  Reals ModelLookup(const Batch& batch) const;
  void ModelSgd(const Batch& batch);
  void ModelAdagrad(const Batch& batch);

  // Reads the shards, and any accumulators.
  void ExpectAsModelled() const;
  // Runs all three ops on `device`, and compares with the model.
  void Exercise(const Batch& batch, const std::string& device = "");

  std::vector<Handle> shards;
  std::vector<Handle> accumulators;
  Attrs attrs;

 private:
  std::vector<Handle> Split(const Reals& whole, const Strings& devices) const;
  Reals PartOf(const Reals& whole, size_t shard) const;
  Op NewOp(const char* name, const Batch& batch, const std::vector<Handle>& floats) const;
  std::map<int64_t, Reals> RowGradients(const Batch& batch) const;

  TFE_Context* context_;
  Strings devices_;
  int64_t width_;
  std::vector<std::vector<int64_t>> ids_of_shards_;
  Reals values_;
  Reals squares_;
};

// The op's failure, from its execution or from the wait after it.
CStatus OutcomeOf(TFE_Context* context, Op& op);
inline CStatus OutcomeOf(TFE_Context* context, Op&& op) { return OutcomeOf(context, op); }

}  // namespace eagerd::testing
