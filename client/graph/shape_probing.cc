#include "client/graph/shape_probing.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "runtime/ops/inference.h"

namespace eagerd {
namespace {

constexpr size_t kMaxLandmarks = 64;
constexpr int64_t kMaxLandmark = int64_t{1} << 56;  // So that sums of them fit.
constexpr int64_t kMaxRoundSize = 4096;             // Four of these still make a valid shape.
constexpr size_t kMaxSingles = 16;
constexpr size_t kMaxPaired = 8;

struct Symbol {
  uint64_t id;
  bool is_dim;   // Otherwise it is only ever an element.
  int from_end;  // The axis where it was first met.
  int input;
};

// A value for each symbol, in their order.
using Assignment = std::vector<int64_t>;

struct Trial {
  Assignment assignment;
  InferredOutputs outputs;
};

// One op's inputs, with their symbols numbered.
class Problem {
 public:
  Problem(const BoundOp& op, const StaticValues& inputs)
      : op(op), inputs(inputs), variables(inputs.size()), is_read(inputs.size()) {
    for (int i = 0; i < inputs.size(); ++i) {
      Meet(*inputs[i].dims, i, /*is_dim=*/true);
      if (op.inputs()[i].dtype != DType::kResource || inputs[i].held.size() != 1) continue;
      // New symbols, since an assignment may change the sizes that are not declared.
      variables[i] = StaticValue::OfShape(inputs[i].held[0].shape).dims;
      if (variables[i]) Meet(*variables[i], i, /*is_dim=*/true);
    }
    for (int i = 0; i < inputs.size(); ++i) {
      if (inputs[i].elements) Meet(*inputs[i].elements, i, /*is_dim=*/false);
    }
  }

  Dims Substitute(const Sizes& sizes, const Assignment& assignment) const {
    Dims values;
    for (const Size size : sizes) {
      values.push_back(size.known() ? size.value : assignment[indices_.at(size.symbol)]);
    }
    return values;
  }

  // Those that the shape function can have seen.
  std::vector<int> SymbolsInPlay() const {
    std::set<int> in_play;
    for (int i = 0; i < symbols.size() && symbols[i].is_dim; ++i) in_play.insert(i);
    for (int i = 0; i < inputs.size(); ++i) {
      if (!is_read[i]) continue;
      for (const Size size : *inputs[i].elements) {
        if (!size.known()) in_play.insert(indices_.at(size.symbol));
      }
    }
    return {in_play.begin(), in_play.end()};
  }

  const BoundOp& op;
  const StaticValues& inputs;
  std::vector<std::optional<Sizes>> variables;  // The shapes behind resource inputs.
  std::vector<Symbol> symbols;                  // Dimensions first.
  std::set<int64_t> known_dims;
  std::vector<bool> is_read;  // Whether a run has asked for the input's elements.
  bool reads_are_settled = false;

 private:
  void Meet(const Sizes& sizes, int input, bool is_dim) {
    for (int axis = 0; axis < sizes.size(); ++axis) {
      const Size size = sizes[axis];
      if (size.known()) {
        if (is_dim) known_dims.insert(size.value);
      } else if (indices_.try_emplace(size.symbol, symbols.size()).second) {
        symbols.push_back({size.symbol, is_dim, static_cast<int>(sizes.size()) - axis, input});
      }
    }
  }

  absl::flat_hash_map<uint64_t, int> indices_;
};

// One run of the shape function.
class TrialContext final : public InferenceContext {
 public:
  TrialContext(Problem& problem, const Assignment& assignment)
      : InferenceContext(problem.op), problem_(problem), assignment_(assignment) {}

  Status Run() {
    shapes_.reserve(num_inputs());
    for (int i = 0; i < num_inputs(); ++i) {
      EAGERD_ASSIGN_OR_RETURN(shapes_.emplace_back(), ShapeOf(*problem_.inputs[i].dims));
      if (!problem_.variables[i]) continue;
      variables_[i].dtype = problem_.inputs[i].held[0].dtype;
      EAGERD_ASSIGN_OR_RETURN(variables_[i].shape, ShapeOf(*problem_.variables[i]));
    }
    return op().schema().shape_function(*this);
  }

  const Shape& shape(int input) const override { return shapes_[input]; }

  // Only what steers the op. A fault in data is for a run to report, if one ever gets there.
  const Tensor* value(int input) override {
    return op().inputs()[input].arg->on_host ? value_if_at_hand(input) : nullptr;
  }

  const Tensor* value_if_at_hand(int input) const override {
    const StaticValue& known = problem_.inputs[input];
    if (!known.elements) return known.constant.valid() ? &known.constant : nullptr;
    // Its symbols would not be varied, and so would pass for constants.
    if (problem_.reads_are_settled && !problem_.is_read[input]) return nullptr;
    problem_.is_read[input] = true;
    const auto [entry, is_new] = values_.try_emplace(input);
    if (is_new) {
      entry->second = Tensor::FromInts(dtype(input), shapes_[input].dims(),
                                       problem_.Substitute(*known.elements, assignment_))
                          .value_or(Tensor());
      overflowed_ |= !entry->second.valid();
    }
    return entry->second.valid() ? &entry->second : nullptr;
  }

  const VariableState* variable(int input) override {
    const auto found = variables_.find(input);
    return found == variables_.end() ? nullptr : &found->second;
  }

  // Whether a stand-in was too large for its tensor.
  bool overflowed() const { return overflowed_; }

 private:
  StatusOr<Shape> ShapeOf(const Sizes& dims) const {
    return Shape::Create(problem_.Substitute(dims, assignment_));
  }

  Problem& problem_;
  const Assignment& assignment_;
  std::vector<Shape> shapes_;
  std::map<int, VariableState> variables_;
  mutable std::map<int, Tensor> values_;
  mutable bool overflowed_ = false;
};

// Finds one assignment that the op takes, and then varies it. Sizes in shape functions are clamped
// to, divided by and compared with the numbers in the inputs and attributes, here called landmarks.
// So the stand-ins lie at each of them, beyond them all, and at each of them as a step.
class Prober {
 public:
  Prober(const BoundOp& op, const StaticValues& inputs, SizeTies ties)
      : problem_(op, inputs), ties_(ties) {}

  StatusOr<StaticValues> Run() {
    StaticValues nothing(problem_.op.outputs().size());
    FindLandmarks();
    Status failure;
    for (const Assignment& start : Starts()) {
      failure = Try(start);
      if (failure.ok() || problem_.SymbolsInPlay().empty()) break;
    }
    in_play_ = problem_.SymbolsInPlay();
    const bool has_all_landmarks = landmarks_.size() <= kMaxLandmarks;
    if (!failure.ok()) {
      if (!absl::IsInvalidArgument(failure)) return nothing;
      if (in_play_.empty()) return failure;
      if (ties_ == SizeTies::kSimpleEqualities && has_all_landmarks) return Misfit();
      return nothing;
    }
    problem_.reads_are_settled = true;
    if (!in_play_.empty() && !(has_all_landmarks && VaryAll())) return nothing;
    StaticValues outputs;
    for (int i = 0; i < nothing.size(); ++i) outputs.push_back(Conclude(i));
    return outputs;
  }

 private:
  void FindLandmarks() {
    if (problem_.symbols.empty()) return;
    const auto add = [this](int64_t number) {
      const int64_t size = std::abs(std::clamp(number, -kMaxLandmark, kMaxLandmark));
      if (size > 1 && landmarks_.size() <= kMaxLandmarks) landmarks_.insert(size);
    };
    std::ranges::for_each(problem_.known_dims, add);
    for (const StaticValue& input : problem_.inputs) {
      max_rank_ = std::max<int64_t>(max_rank_, input.dims->size());
      if (input.elements) std::ranges::for_each(*input.elements, add, &Size::value);
    }
    for (const auto& [name, attr] : problem_.op.attrs()) {
      if (const auto* number = std::get_if<int64_t>(&attr)) add(*number);
      if (const auto* list = std::get_if<std::vector<int64_t>>(&attr)) {
        std::ranges::for_each(*list, add);
      }
    }
    for (const int64_t landmark : landmarks_) {
      if (landmark <= kMaxRoundSize / round_size_) round_size_ *= landmark;
    }
  }

  std::vector<Assignment> Starts() const {
    const std::vector<Symbol>& symbols = problem_.symbols;
    std::vector<Assignment> starts = {Assignment(symbols.size(), round_size_)};
    if (symbols.empty()) return starts;
    // Room in the dimensions, and offsets or counts that are small.
    for (const int64_t element : {1, 0}) {
      if (symbols.back().is_dim) break;
      Assignment& start = starts.emplace_back();
      for (const Symbol& symbol : symbols) start.push_back(symbol.is_dim ? round_size_ : element);
    }
    Assignment& borrowed = starts.emplace_back();
    for (const Symbol& symbol : symbols) {
      borrowed.push_back(SizeInAnotherInput(symbol).value_or(round_size_));
    }
    for (const int64_t size : landmarks_) starts.emplace_back(symbols.size(), size);
    for (const int64_t size : {1, 0}) starts.emplace_back(symbols.size(), size);
    return starts;
  }

  // On the same axis.
  std::optional<int64_t> SizeInAnotherInput(const Symbol& symbol) const {
    for (int i = 0; symbol.is_dim && i < std::min(problem_.inputs.size(), kMaxSingles); ++i) {
      const Sizes& dims = *problem_.inputs[i].dims;
      if (i == symbol.input || dims.size() < symbol.from_end) continue;
      if (const Size size = dims[dims.size() - symbol.from_end]; size.known()) return size.value;
    }
    return std::nullopt;
  }

  Status Try(const Assignment& assignment) {
    TrialContext context(problem_, assignment);
    EAGERD_RETURN_IF_ERROR(context.Run());
    if (context.overflowed()) return OutOfRange("a stand-in does not fit its type");
    trials_.push_back({assignment, std::move(context.outputs())});
    return OkStatus();
  }

  // Gives the symbols of `group` other values together. Returns whether the op took any above 1,
  // which tells a free size from one that merely broadcasts.
  bool Vary(const std::vector<int>& group) {
    Assignment assignment = trials_.front().assignment;
    const int64_t start = assignment[group.front()];
    std::set<int64_t> stand_ins = {start + 1, round_size_, 2 * round_size_};
    for (int64_t small = 0; small <= max_rank_; ++small) stand_ins.insert(small);
    for (const int64_t landmark : landmarks_) stand_ins.insert({landmark, start + landmark});
    stand_ins.insert(std::accumulate(landmarks_.begin(), landmarks_.end(), start + 1));
    if (!problem_.symbols[group.front()].is_dim) {  // An index may count from the end.
      for (const int64_t stand_in : std::set(stand_ins)) stand_ins.insert(-stand_in);
    }
    bool is_free = false;
    for (const int64_t stand_in : stand_ins) {
      for (const int symbol : group) assignment[symbol] = stand_in;
      if (assignment == trials_.front().assignment) continue;
      is_free |= Try(assignment).ok() && stand_in > 1 && stand_in != start;
    }
    return is_free;
  }

  // Returns whether the trials are enough to go by.
  bool VaryAll() {
    std::vector<int> tied;  // To a known size, or to other symbols.
    for (size_t i = 0; i < in_play_.size(); ++i) {
      if (i >= kMaxSingles || !Vary({in_play_[i]})) tied.push_back(in_play_[i]);
    }
    std::set<std::vector<int>> groups = {in_play_, tied};
    std::map<int, std::vector<int>> by_axis;
    for (size_t i = 0; i < tied.size(); ++i) {
      by_axis[problem_.symbols[tied[i]].from_end].push_back(tied[i]);
      for (size_t j = 0; j < i && tied.size() <= kMaxPaired; ++j) groups.insert({tied[j], tied[i]});
    }
    for (const auto& [axis, group] : by_axis) groups.insert(group);
    for (const std::vector<int>& group : groups) {
      if (group.size() > 1 || (!group.empty() && in_play_.size() > kMaxSingles)) Vary(group);
    }
    return TiesAreUnderstood(tied);
  }

  // Other inputs may fit that are nothing like the trials, unless each tie is of a familiar kind.
  bool TiesAreUnderstood(const std::vector<int>& tied) const {
    int pinned = 0;
    bool all_match_their_axis = true;
    for (const int index : tied) {
      const Symbol& symbol = problem_.symbols[index];
      std::set<int64_t> taken;
      for (const Trial& trial : trials_) taken.insert(trial.assignment[index]);
      if (!symbol.is_dim) {
        // An index or an axis. The stand-ins cover its range only if nothing else can move that.
        if (in_play_.size() == 1 && taken.size() > 1) continue;
        return false;
      }
      if (std::ranges::count_if(taken, [](int64_t size) { return size > 1; }) > 1) continue;
      const std::optional<int64_t> beside = SizeInAnotherInput(symbol);
      if (beside && taken.size() == 2 && taken == std::set<int64_t>{1, *beside})
        continue;  // Broadcast.
      if (ties_ == SizeTies::kAny) return false;
      ++pinned;
      all_match_their_axis &= beside && taken.contains(*beside);
    }
    // Several may be tied not to known sizes but to each other, in a group that was not tried.
    return pinned <= 1 || all_match_their_axis;
  }

  // From one list of numbers for each trial; none if their lengths differ.
  std::optional<Sizes> Agree(const std::vector<Dims>& lists) const {
    const auto has_other_length = [&](const Dims& list) { return list.size() != lists[0].size(); };
    if (lists.size() < trials_.size() || std::ranges::any_of(lists, has_other_length)) {
      return std::nullopt;
    }
    Sizes sizes;
    for (size_t i = 0; i < lists[0].size(); ++i) {
      const auto always = [&](auto expected) {
        for (size_t trial = 0; trial < lists.size(); ++trial) {
          if (lists[trial][i] != expected(trials_[trial])) return false;
        }
        return true;
      };
      if (always([&](const Trial&) { return lists[0][i]; })) {
        sizes.push_back({lists[0][i]});
        continue;
      }
      std::vector<int> followed;
      for (const int symbol : in_play_) {
        if (always([&](const Trial& trial) { return trial.assignment[symbol]; })) {
          followed.push_back(symbol);
        }
        if (followed.size() > 1) break;
      }
      // Of several, some may only happen never to have been varied apart.
      sizes.push_back(followed.size() == 1 ? Size{0, problem_.symbols[followed[0]].id}
                                           : Size::Unknown());
    }
    return sizes;
  }

  StaticValue Conclude(int output) const {
    // A variable's state is only assumed here.
    const bool keeps_elements = kIndexTypes.contains(problem_.op.outputs()[output].dtype) &&
                                !problem_.op.schema().is_stateful;
    std::vector<Dims> dims;
    std::vector<Dims> elements;
    for (const Trial& trial : trials_) {
      const InferredOutput& result = trial.outputs[output];
      if (result.shape) dims.push_back(result.shape->dims());
      if (keeps_elements && result.value.valid()) elements.push_back(result.value.ToInts());
    }
    StaticValue value = {.dims = Agree(dims)};
    if (value.shape()) value.elements = Agree(elements);
    return value;
  }

  Status Misfit() const {
    std::string shapes;
    for (const StaticValue& input : problem_.inputs) {
      shapes += Cat(shapes.empty() ? "" : " and ", input.partial_shape().ToString());
    }
    return InvalidArgument("inputs of shapes ", shapes, " cannot fit, whatever the unknown sizes");
  }

  Problem problem_;
  const SizeTies ties_;
  std::set<int64_t> landmarks_;
  int64_t round_size_ = 2;  // A multiple of many landmarks.
  int64_t max_rank_ = 3;
  std::vector<int> in_play_;
  std::vector<Trial> trials_;  // Those that succeeded. The others vary the first.
};

}  // namespace

StatusOr<StaticValues> ProbeShapes(const BoundOp& op, const StaticValues& inputs, SizeTies ties) {
  return Prober(op, inputs, ties).Run();
}

}  // namespace eagerd
