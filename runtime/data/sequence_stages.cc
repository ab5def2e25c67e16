// The stages that pass on some of one dataset's elements, unchanged.
#include <set>

#include "runtime/data/stage.h"

namespace eagerd::data {
namespace {

Status EmitEmpty(KernelContext& context, int64_t cardinality) {
  return EmitDataset(context, cardinality, [](const CallContext&) {
    return Producer([](const CallContext&, Element&) { return false; });
  });
}

// Options and rewrites change how TensorFlow runs a pipeline, and not what it yields.
Status Unchanged(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const DatasetPtr input, Dataset::In(context.input(0)));
  return EmitDataset(context, input->cardinality(),
                     [=](const CallContext& opener) { return PassOver(input, opener); });
}

Status Repeat(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const DatasetPtr input, Dataset::In(context.input(0)));
  const int64_t count = NumberNamed(context, "count");
  if (count == 0) return EmitEmpty(context, 0);
  const int64_t cardinality =
      count < 0 ? (input->cardinality() == 0 ? 0 : kInfiniteCardinality)
                : MapCardinality(*input, [&](int64_t n) { return MultiplyCardinality(n, count); });
  // Each pass over a shuffle draws new seeds. TensorFlow begins one pass more than it makes, unless
  // it has dropped the repeat or merged it with a shuffle, and later orders depend on that.
  const bool begins_spare_pass = count > 1 && !input->parts().name.starts_with("ShuffleDataset");
  return EmitTransform(
      context, cardinality,
      [=, passes = int64_t{0}, is_empty = true](Cursor& cursor, const CallContext& caller,
                                                Element& element) mutable -> StatusOr<bool> {
        while (true) {
          EAGERD_ASSIGN_OR_RETURN(const bool found, cursor.Next(caller, element));
          if (found) {
            is_empty = false;
            return true;
          }
          const bool is_last =
              passes + 1 == count || (is_empty && (count < 0 || input->cardinality() == 0));
          if (!is_last || begins_spare_pass) {
            EAGERD_ASSIGN_OR_RETURN(cursor, Cursor::Open(input, caller));
          }
          if (is_last) return false;
          ++passes;
          is_empty = true;
        }
      });
}

Status Take(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const DatasetPtr input, Dataset::In(context.input(0)));
  const int64_t count = NumberNamed(context, "count");
  if (count < 0) return Unchanged(context);
  const int64_t cardinality =
      input->cardinality() == kInfiniteCardinality ? count : std::min(input->cardinality(), count);
  if (count == 0) return EmitEmpty(context, cardinality);
  return EmitTransform(context, cardinality,
                       [left = count](Cursor& cursor, const CallContext& caller,
                                      Element& element) mutable -> StatusOr<bool> {
                         if (left == 0) return false;
                         EAGERD_ASSIGN_OR_RETURN(const bool found, cursor.Next(caller, element));
                         --left;
                         return found;
                       });
}

// Drops `first` elements, and then `gap` after each that it yields. It fails if the input has fewer
// than `minimum`.
Transform Stride(int64_t first, int64_t gap, int64_t minimum) {
  return [=, to_drop = first, read = int64_t{0}](Cursor& cursor, const CallContext& caller,
                                                 Element& element) mutable -> StatusOr<bool> {
    const auto next = [&](Element& target) -> StatusOr<bool> {
      EAGERD_ASSIGN_OR_RETURN(const bool found, cursor.Next(caller, target));
      read += found ? 1 : 0;
      if (found || read <= first || read >= minimum) return found;
      return InvalidArgument("ShardDataset: ", read, " elements are too few for ",
                             std::exchange(minimum, 0), " shards");
    };
    for (; to_drop >= 0; --to_drop) {
      EAGERD_ASSIGN_OR_RETURN(const bool found, next(element));
      if (!found) return false;
    }
    for (to_drop = gap; read < minimum; --to_drop) {
      Element dropped;
      EAGERD_RETURN_IF_ERROR(next(dropped).status());
    }
    return true;
  };
}

Status Skip(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const DatasetPtr input, Dataset::In(context.input(0)));
  const int64_t count = NumberNamed(context, "count");
  const int64_t cardinality =
      MapCardinality(*input, [&](int64_t n) { return count < 0 || count > n ? 0 : n - count; });
  return count < 0 ? EmitEmpty(context, cardinality)
                   : EmitTransform(context, cardinality, Stride(count, 0, 0));
}

Status EmitShard(KernelContext& context, int64_t shards, bool requires_non_empty) {
  EAGERD_ASSIGN_OR_RETURN(const DatasetPtr input, Dataset::In(context.input(0)));
  const int64_t index = NumberNamed(context, "index");
  return EmitTransform(
      context,
      MapCardinality(*input, [&](int64_t n) { return n / shards + (index < n % shards ? 1 : 0); }),
      Stride(index, shards - 1, requires_non_empty ? shards : 0));
}

Status Shard(KernelContext& context) {
  return EmitShard(context, NumberNamed(context, "num_shards"),
                   context.attr<bool>("require_non_empty"));
}

Status AutoShard(KernelContext& context) {
  const int64_t workers = NumberNamed(context, "num_workers");
  const int64_t policy = context.attr<int64_t>("auto_shard_policy");
  constexpr int64_t kOff = -1;
  constexpr int64_t kAuto = 0;
  constexpr int64_t kByData = 2;
  if (workers == 1 || policy == kOff) return Unchanged(context);
  if (policy == kAuto || policy == kByData) return EmitShard(context, workers, true);
  return Unimplemented("the sharding policy must be AUTO, DATA or OFF: a worker reads no files");
}

Status Unique(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const DatasetPtr input, Dataset::In(context.input(0)));
  const std::vector<DType>& types = input->spec().types;
  if (types.size() != 1 || !(kIndexTypes | DTypeSet{DType::kString}).contains(types[0])) {
    return InvalidArgument("elements must be single int32, int64 or string tensors, but are ",
                           input->spec().ToString());
  }
  // Each iterator gets a copy of the lambda, and makes a charge of its own.
  return EmitTransform(
      context, kUnknownCardinality,
      [seen = std::set<std::string>(), allocator = &context.host().allocator(),
       charge = std::shared_ptr<MemoryCharge>()](Cursor& cursor, const CallContext& caller,
                                                 Element& element) mutable -> StatusOr<bool> {
        while (true) {
          EAGERD_ASSIGN_OR_RETURN(const bool found, cursor.Next(caller, element));
          if (!found) return false;
          const Tensor& value = element[0];
          if (value.shape().rank() != 0) {
            return InvalidArgument("UniqueDataset: elements must be scalars, but one has shape ",
                                   value.shape().ToString());
          }
          std::string key = value.dtype() == DType::kString
                                ? std::string(value.elements<StringElement>()[0].view())
                                : Cat(value.IntAt(0));
          if (seen.contains(key)) continue;
          constexpr size_t kPerEntry = 96;
          if (charge == nullptr) charge = std::make_shared<MemoryCharge>(*allocator);
          EAGERD_RETURN_IF_ERROR(charge->Add(key.size() + kPerEntry, kTooManyElements));
          seen.insert(std::move(key));
          return true;
        }
      });
}

Status IgnoreErrors(KernelContext& context) {
  return EmitTransform(context, kUnknownCardinality,
                       [](Cursor& cursor, const CallContext& caller, Element& element) {
                         while (true) {
                           StatusOr<bool> found = cursor.Next(caller, element);
                           // These are not the element's fault, and would come again without end.
                           if (found.ok() || absl::IsResourceExhausted(found.status()) ||
                               absl::IsUnimplemented(found.status()) ||
                               !caller.cancellation.Check().ok()) {
                             return found;
                           }
                         }
                       });
}

Status AssertCardinality(KernelContext& context) {
  const int64_t expected = NumberNamed(context, "cardinality");
  return EmitTransform(
      context, expected < kInfiniteCardinality ? kUnknownCardinality : expected,
      [=, count = int64_t{0}](Cursor& cursor, const CallContext& caller,
                              Element& element) mutable -> StatusOr<bool> {
        EAGERD_ASSIGN_OR_RETURN(const bool found, cursor.Next(caller, element));
        count += found ? 1 : 0;
        if (found ? expected == kInfiniteCardinality || count <= expected : count == expected) {
          return found;
        }
        return FailedPrecondition("the dataset was said to have cardinality ", expected,
                                  ", but has ", found ? "at least " : "", count, " elements");
      });
}

}  // namespace

void RegisterSequenceStages(KernelRegistry& kernels) {
  AddHostKernel(kernels, "OptionsDataset", Unchanged);
  AddHostKernel(kernels, "RewriteDataset", Unchanged);
  AddHostKernel(kernels, "RepeatDataset", Repeat);
  AddHostKernel(kernels, "TakeDataset", Take);
  AddHostKernel(kernels, "SkipDataset", Skip);
  AddHostKernel(kernels, "ShardDataset", Shard);
  AddHostKernel(kernels, "AutoShardDataset", AutoShard);
  AddHostKernel(kernels, "UniqueDataset", Unique);
  AddHostKernel(kernels, "IgnoreErrorsDataset", IgnoreErrors);
  AddHostKernel(kernels, "AssertCardinalityDataset", AssertCardinality);
}

}  // namespace eagerd::data
