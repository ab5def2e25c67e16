#include "tests/embedding/table.h"

#include <cmath>
#include <random>

namespace eagerd::testing {
namespace {

auto AreNear(const Reals& expected) {
  return ::testing::Pointwise(::testing::FloatNear(1e-5F), expected);
}

}  // namespace

Batch Batch::Random(int seed, int64_t samples, int64_t per_sample, int64_t rows) {
  std::mt19937 random(seed);
  Batch batch = {samples, per_sample, {}, Pattern(samples * per_sample, seed), seed % 2 == 1};
  for (float& weight : batch.weights) {
    const bool is_pad = rows == 0 || random() % 4 == 0;
    batch.ids.push_back(is_pad ? kPad : static_cast<int64_t>(random() % rows));
    if (is_pad) weight = NAN;
  }
  return batch;
}

Batch Batch::Of(int64_t samples, std::vector<int64_t> ids) {
  const int64_t count = std::ssize(ids);
  return {samples, count / samples, std::move(ids), Reals(count, 1)};
}

Handle Batch::Ids() const {
  if (!is_int64) return Ints({samples, per_sample}, {ids.begin(), ids.end()});
  return FromBytes(TF_INT64, {samples, per_sample}, ids.data(), ids.size() * sizeof(int64_t));
}

Reals Pattern(int64_t count, int seed) {
  std::mt19937 random(seed);
  Reals values(count);
  for (float& value : values) value = static_cast<float>(random() % 33) / 8 - 2;
  return values;
}

Table::Table(TFE_Context* context, Strings devices, int64_t rows, int64_t width, Attrs attrs)
    : attrs(std::move(attrs)),
      context_(context),
      devices_(std::move(devices)),
      width_(width),
      ids_of_shards_(devices_.size()),
      values_(Pattern(rows * width, 1)) {
  for (int64_t id = 0; id < rows; ++id) ids_of_shards_[id % devices_.size()].push_back(id);
  if (const auto strategy = this->attrs.find(EAGERD_XLA_SHARDING_STRATEGY);
      strategy != this->attrs.end() && strategy->second == EAGERD_XLA_SHARDING_STRATEGY_DIV) {
    int64_t next = 0;
    for (std::vector<int64_t>& ids : ids_of_shards_) {
      for (int64_t& id : ids) id = next++;
    }
  }
  shards = Split(values_, devices_);
}

void Table::AddAccumulators(const Strings& devices) {
  squares_ = Pattern(std::ssize(values_), 2);
  for (float& square : squares_) square = std::abs(square);
  accumulators = Split(squares_, devices);
}

Reals Table::PartOf(const Reals& whole, size_t shard) const {
  Reals part;
  for (const int64_t id : ids_of_shards_[shard]) {
    part.insert(part.end(), whole.begin() + id * width_, whole.begin() + (id + 1) * width_);
  }
  return part;
}

std::vector<Handle> Table::Split(const Reals& whole, const Strings& devices) const {
  std::vector<Handle> variables(devices.size());
  for (size_t i = 0; i < devices.size(); ++i) {
    const Handle value = Floats({std::ssize(ids_of_shards_[i]), width_}, PartOf(whole, i));
    variables[i] = NewVariable(context_, value, devices[i]);
  }
  return variables;
}

Handle Table::Gradient(const Batch& batch) const {
  return Floats({batch.samples, width_}, GradientValues(batch));
}

Op Table::NewOp(const char* name, const Batch& batch, const std::vector<Handle>& floats) const {
  Op op(context_, name, {batch.Ids(), batch.Weights()});
  for (const Handle& input : floats) op.Input(input);
  op.InputList(shards);
  for (const auto& [attr, value] : attrs) op.String(attr.c_str(), value);
  return op;
}

Op Table::Lookup(const Batch& batch) const { return NewOp("ShardedEmbeddingLookup", batch, {}); }

Op Table::Sgd(const Batch& batch) const {
  return NewOp("ShardedEmbeddingApplySgd", batch, {Gradient(batch), Floats({}, {kRate})});
}

Op Table::Adagrad(const Batch& batch) const {
  Op op = NewOp("ShardedEmbeddingApplyAdagrad", batch,
                {Gradient(batch), Floats({}, {kRate}), Floats({}, {kEpsilon})});
  op.InputList(accumulators);
  return op;
}

Reals Table::ModelLookup(const Batch& batch) const {
  Reals sums(batch.samples * width_);
  for (size_t i = 0; i < batch.ids.size(); ++i) {
    for (int64_t column = 0; batch.ids[i] != batch.pad && column < width_; ++column) {
      sums[i / batch.per_sample * width_ + column] +=
          batch.weights[i] * values_[batch.ids[i] * width_ + column];
    }
  }
  return sums;
}

std::map<int64_t, Reals> Table::RowGradients(const Batch& batch) const {
  const Reals gradient = GradientValues(batch);
  std::map<int64_t, Reals> sums;
  for (size_t i = 0; i < batch.ids.size(); ++i) {
    if (batch.ids[i] == batch.pad) continue;
    Reals& sum = sums.try_emplace(batch.ids[i], width_).first->second;
    for (int64_t column = 0; column < width_; ++column) {
      sum[column] += batch.weights[i] * gradient[i / batch.per_sample * width_ + column];
    }
  }
  return sums;
}

void Table::ModelSgd(const Batch& batch) {
  for (const auto& [id, gradient] : RowGradients(batch)) {
    for (int64_t i = 0; i < width_; ++i) values_[id * width_ + i] -= kRate * gradient[i];
  }
}

void Table::ModelAdagrad(const Batch& batch) {
  for (const auto& [id, gradient] : RowGradients(batch)) {
    for (int64_t i = 0; i < width_; ++i) {
      const float squares = squares_[id * width_ + i] += gradient[i] * gradient[i];
      values_[id * width_ + i] -= kRate * gradient[i] / (std::sqrt(squares) + kEpsilon);
    }
  }
}

void Table::ExpectAsModelled() const {
  for (size_t i = 0; i < shards.size(); ++i) {
    EXPECT_THAT(Read(ReadVariable(context_, shards[i])), AreNear(PartOf(values_, i))) << i;
  }
  for (size_t i = 0; i < accumulators.size(); ++i) {
    EXPECT_THAT(Read(ReadVariable(context_, accumulators[i])), AreNear(PartOf(squares_, i))) << i;
  }
}

void Table::Exercise(const Batch& batch, const std::string& device) {
  if (accumulators.empty()) AddAccumulators(devices_);
  // Nothing is read until all are queued, so an async context must keep them in order.
  const Handle before = Lookup(batch).On(device).Run();
  Sgd(batch).On(device).Run();
  const Handle after = Lookup(batch).On(device).Run();
  Adagrad(batch).On(device).Run();

  EXPECT_EQ(ShapeOf(before), Sizes({batch.samples, width_}));
  EXPECT_EQ(Read(before), ModelLookup(batch));
  ModelSgd(batch);
  EXPECT_EQ(Read(after), ModelLookup(batch));
  ModelAdagrad(batch);
  ExpectAsModelled();
}

CStatus OutcomeOf(TFE_Context* context, Op& op) {
  std::vector<Handle> outputs;
  CStatus status = op.Try(&outputs);
  if (status.code() == TF_OK) TFE_ContextAsyncWait(context, status);
  return status;
}

}  // namespace eagerd::testing
