// The stages that make datasets as they go: to read them, or to yield them.
#include <limits>
#include <map>

#include "runtime/data/stage.h"

namespace eagerd::data {
namespace {

// Takes a block of elements from each of a cycle of datasets in turn. The function makes them from
// the input's elements, and a new one takes the place of each that ends.
class Interleaver {
 public:
  struct Plan {
    StageFunction function;
    int64_t cycle_length;
    int64_t block_length;
  };

  Interleaver(Cursor input, Plan plan, Allocator& allocator)
      : input_(std::move(input)), plan_(std::move(plan)), charge_(allocator) {}

  StatusOr<bool> operator()(const CallContext& caller, Element& element) {
    while (true) {
      auto place = cycle_.lower_bound(index_);
      if (place == cycle_.end() || place->first != index_) {
        EAGERD_ASSIGN_OR_RETURN(const bool opened, OpenNext(caller));
        if (opened) continue;
        if (cycle_.empty()) return false;
        if (place == cycle_.end()) place = cycle_.begin();
        index_ = place->first;
      }
      EAGERD_ASSIGN_OR_RETURN(const bool found, place->second.cursor.Next(caller, element));
      if (!found) {
        bytes_ -= place->second.bytes;
        cycle_.erase(place);
      }
      if (!found || ++taken_ == plan_.block_length) {
        index_ = (index_ + 1) % plan_.cycle_length;
        taken_ = 0;
      }
      if (found) return true;
    }
  }

 private:
  // About what a stage and a pass over it take.
  static constexpr size_t kBytesPerStage = 2048;

  struct Place {
    Cursor cursor;
    size_t bytes;
  };

  // Fills the current place, or returns false if the input has ended.
  StatusOr<bool> OpenNext(const CallContext& caller) {
    Element arguments;
    EAGERD_ASSIGN_OR_RETURN(const bool found, input_.Next(caller, arguments));
    if (!found) return false;
    EAGERD_ASSIGN_OR_RETURN(DatasetPtr dataset,
                            plan_.function.CallForDataset(caller, std::move(arguments)));
    const size_t bytes = dataset->num_stages() * kBytesPerStage;
    EAGERD_RETURN_IF_ERROR(charge_.SetRoughly(bytes_ + bytes, kTooManyElements));
    EAGERD_ASSIGN_OR_RETURN(Cursor cursor, Cursor::Open(std::move(dataset), caller));
    cycle_.emplace(index_, Place{std::move(cursor), bytes});
    bytes_ += bytes;
    return true;
  }

  Cursor input_;
  Plan plan_;
  std::map<int64_t, Place> cycle_;  // Only the places that are taken, by index.
  int64_t index_ = 0;
  int64_t taken_ = 0;  // From the current block.
  size_t bytes_ = 0;
  MemoryCharge charge_;
};

Status EmitInterleave(KernelContext& context, int64_t cycle_length, int64_t block_length) {
  EAGERD_ASSIGN_OR_RETURN(const DatasetPtr input, Dataset::In(context.input(0)));
  EAGERD_ASSIGN_OR_RETURN(StageFunction function, StageFunction::Of(context, "f"));
  return EmitDataset(
      context, kUnknownCardinality,
      [input, plan = Interleaver::Plan{std::move(function), cycle_length, block_length},
       &allocator = context.device().allocator()](const CallContext& opener) -> StatusOr<Producer> {
        EAGERD_ASSIGN_OR_RETURN(Cursor cursor, Cursor::Open(input, opener));
        return Producer(Interleaver(std::move(cursor), plan, allocator));
      });
}

Status FlatMap(KernelContext& context) { return EmitInterleave(context, 1, 1); }

// In its parallel form too, it reads one dataset at a time: that pays only for reading files.
Status Interleave(KernelContext& context) {
  int64_t cycle_length = NumberNamed(context, "cycle_length");
  if (cycle_length == kAutotune) cycle_length = Processors();
  return EmitInterleave(context, cycle_length, NumberNamed(context, "block_length"));
}

StatusOr<Tensor> HandleOf(ElementSpec spec, ElementQueue elements) {
  EAGERD_ASSIGN_OR_RETURN(DatasetPtr dataset, DatasetOf(std::move(spec), std::move(elements)));
  return VariantScalar(std::move(dataset));
}

// Yields a dataset for each component.
struct Windower {
  StatusOr<bool> operator()(const CallContext& caller, Element& element) {
    for (; to_drop > 0; --to_drop) {
      EAGERD_RETURN_IF_ERROR(cursor.Fill(caller, buffer, 1));
      if (buffer.empty()) return false;
      buffer.Pop();
    }
    EAGERD_RETURN_IF_ERROR(cursor.Fill(caller, buffer, span));
    if (buffer.size() < shortest) return false;
    to_drop = shift;
    const ElementSpec& spec = input->spec();
    for (size_t i = 0; i < spec.types.size(); ++i) {
      ElementQueue window(allocator);
      for (int64_t j = 0; j <= (buffer.size() - 1) / stride; ++j) {
        EAGERD_RETURN_IF_ERROR(window.Push({buffer[j * stride][i]}));
      }
      EAGERD_ASSIGN_OR_RETURN(element.emplace_back(),
                              HandleOf({{spec.types[i]}, {spec.shapes[i]}}, std::move(window)));
    }
    return true;
  }

  Cursor cursor;
  DatasetPtr input;
  int64_t span, shortest, shift, stride;
  Allocator& allocator;
  ElementQueue buffer;
  int64_t to_drop = 0;
};

Status Window(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const DatasetPtr input, Dataset::In(context.input(0)));
  const int64_t shift = NumberNamed(context, "shift");
  const int64_t stride = NumberNamed(context, "stride");
  const bool drops_remainder = NumberNamed(context, "drop_remainder") != 0;
  int64_t span = 0;  // From the first element of a whole window to its last.
  if (__builtin_mul_overflow(NumberNamed(context, "size") - 1, stride, &span) ||
      __builtin_add_overflow(span, 1, &span)) {
    span = std::numeric_limits<int64_t>::max();
  }
  const int64_t shortest = drops_remainder ? span : 1;
  return EmitDataset(
      context,
      MapCardinality(*input,
                     [&](int64_t n) { return n < shortest ? 0 : (n - shortest) / shift + 1; }),
      [=,
       &allocator = context.device().allocator()](const CallContext& opener) -> StatusOr<Producer> {
        EAGERD_ASSIGN_OR_RETURN(Cursor cursor, Cursor::Open(input, opener));
        return Producer(Windower{std::move(cursor), input, span, shortest, shift, stride, allocator,
                                 ElementQueue(allocator)});
      });
}

// Gathers elements by key, and yields what a function makes of each full group. The groups that
// are left at the end follow in the order of their keys.
class Grouper {
 public:
  struct Plan {
    DatasetPtr input;
    StageFunction key;
    StageFunction reduce;
    StageFunction window_size;
  };

  Grouper(Cursor input, Plan plan, Allocator& allocator)
      : input_(std::move(input)),
        plan_(std::move(plan)),
        allocator_(allocator),
        charge_(allocator) {}

  StatusOr<bool> operator()(const CallContext& caller, Element& element) {
    while (true) {
      EAGERD_ASSIGN_OR_RETURN(const bool found, output_.Next(caller, element));
      if (found) return true;
      EAGERD_ASSIGN_OR_RETURN(const Groups::iterator next, NextGroup(caller));
      if (next == groups_.end()) return false;
      Group group = std::move(groups_.extract(next).mapped());
      bytes_ -= group.bytes;
      EAGERD_ASSIGN_OR_RETURN(Tensor window,
                              HandleOf(plan_.input->spec(), std::move(group.elements)));
      EAGERD_ASSIGN_OR_RETURN(DatasetPtr reduced,
                              plan_.reduce.CallForDataset(caller, {group.key, std::move(window)}));
      EAGERD_ASSIGN_OR_RETURN(output_, Cursor::Open(std::move(reduced), caller));
    }
  }

 private:
  struct Group {
    Tensor key;
    int64_t full_size;
    ElementQueue elements;
    size_t bytes = 0;
  };
  using Groups = std::map<int64_t, Group>;

  StatusOr<Groups::iterator> NextGroup(const CallContext& caller) {
    while (true) {
      Element element;
      EAGERD_ASSIGN_OR_RETURN(const bool found, input_.Next(caller, element));
      if (!found) return groups_.begin();
      EAGERD_ASSIGN_OR_RETURN(const int64_t key,
                              plan_.key.CallForNumber(caller, element, DType::kInt64));
      EAGERD_ASSIGN_OR_RETURN(const Groups::iterator place, FindOrAdd(caller, key));
      Group& group = place->second;
      // A short queue charges nothing itself, and there may be any number of them.
      const size_t bytes = group.elements.size() < kShortQueue ? 2 * OverheadOf(element) : 0;
      group.bytes += bytes;
      bytes_ += bytes;
      EAGERD_RETURN_IF_ERROR(charge_.SetRoughly(bytes_, kTooManyElements));
      EAGERD_RETURN_IF_ERROR(group.elements.Push(std::move(element)));
      if (group.elements.size() == group.full_size) return place;
    }
  }

  StatusOr<Groups::iterator> FindOrAdd(const CallContext& caller, int64_t key) {
    if (const auto found = groups_.find(key); found != groups_.end()) return found;
    EAGERD_ASSIGN_OR_RETURN(const Tensor scalar, Tensor::FromInts(DType::kInt64, {}, {key}));
    EAGERD_ASSIGN_OR_RETURN(const int64_t size,
                            plan_.window_size.CallForNumber(caller, {scalar}, DType::kInt64));
    if (size <= 0) {
      return InvalidArgument("GroupByWindowDataset: key ", key, " has a window of size ", size);
    }
    return groups_.emplace(key, Group{scalar, size, ElementQueue(allocator_)}).first;
  }

  static constexpr int64_t kShortQueue = 64;

  Cursor input_;
  Plan plan_;
  Allocator& allocator_;
  Groups groups_;
  Cursor output_;
  size_t bytes_ = 0;
  MemoryCharge charge_;
};

Status GroupByWindow(KernelContext& context) {
  const auto function = [&](std::string_view attr) {
    return StageFunction::Of(context, attr, Cat(attr, "_other_arguments"));
  };
  Grouper::Plan plan;
  EAGERD_ASSIGN_OR_RETURN(plan.input, Dataset::In(context.input(0)));
  EAGERD_ASSIGN_OR_RETURN(plan.key, function("key_func"));
  EAGERD_ASSIGN_OR_RETURN(plan.reduce, function("reduce_func"));
  EAGERD_ASSIGN_OR_RETURN(plan.window_size, function("window_size_func"));
  const bool is_endless = plan.input->cardinality() == kInfiniteCardinality;
  return EmitDataset(context, is_endless ? kInfiniteCardinality : kUnknownCardinality,
                     [plan, &allocator = context.device().allocator()](
                         const CallContext& opener) -> StatusOr<Producer> {
                       EAGERD_ASSIGN_OR_RETURN(Cursor cursor, Cursor::Open(plan.input, opener));
                       return Producer(Grouper(std::move(cursor), plan, allocator));
                     });
}

}  // namespace

void RegisterNestedStages(KernelRegistry& kernels) {
  AddHostKernel(kernels, "FlatMapDataset", FlatMap);
  AddHostKernel(kernels, "InterleaveDataset", Interleave);
  AddHostKernel(kernels, "ParallelInterleaveDatasetV4", Interleave);
  AddHostKernel(kernels, "WindowDataset", Window);
  AddHostKernel(kernels, "GroupByWindowDataset", GroupByWindow);
}

}  // namespace eagerd::data
