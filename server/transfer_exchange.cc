#include "server/transfer_exchange.h"

namespace eagerd {
namespace {

// Roughly, with a full queue of small tensors.
constexpr size_t kBytesPerKey = size_t{16} << 10;

}  // namespace

class TransferExchange::Wait final : public Pending {
 public:
  Wait(std::shared_ptr<TransferExchange> exchange, const HostTransfer& transfer, RunPtr run)
      : exchange_(std::move(exchange)), transfer_(transfer), run_(std::move(run)) {}

  ~Wait() override {
    const std::lock_guard lock(exchange_->mutex_);
    run_->done = nullptr;
    if (run_->unfinished_parts == 0) return;
    const auto is_ours = [this](const auto& entry) { return entry.run == run_; };
    std::erase_if(exchange_->unsent_calls_, is_ours);
    for (const std::vector<std::string>* names : {&transfer_.sent, &transfer_.received}) {
      for (const std::string& name : *names) {
        const auto key = exchange_->keys_.find(name);
        if (key == exchange_->keys_.end()) continue;
        std::erase_if(key->second.senders, is_ours);
        std::erase_if(key->second.receivers, is_ours);
      }
    }
  }

 private:
  const std::shared_ptr<TransferExchange> exchange_;
  const HostTransfer& transfer_;
  const RunPtr run_;
};

void TransferExchange::Run::FinishPart() {
  if (--unfinished_parts == 0) Finish(std::move(outputs));
}

void TransferExchange::Run::Finish(StatusOr<Tensors> outcome) {
  if (!is_over()) std::exchange(done, nullptr)(std::move(outcome));
}

void TransferExchange::Key::FailRuns(const Status& reason) {
  for (const Sender& sender : senders) sender.run->Finish(reason);
  for (const Receiver& receiver : receivers) receiver.run->Finish(reason);
}

std::unique_ptr<Pending> TransferExchange::Start(const HostTransfer& transfer, Tensors sent,
                                                 Done done) {
  const auto run = std::make_shared<Run>(Run{std::move(done), Tensors(transfer.received.size())});
  auto wait = std::make_unique<Wait>(shared_from_this(), transfer, run);
  const std::lock_guard lock(mutex_);
  if (const Status joined = Join(transfer, std::move(sent), run); !joined.ok()) run->Finish(joined);
  return wait;
}

Status TransferExchange::Join(const HostTransfer& transfer, Tensors sent, const RunPtr& run) {
  EAGERD_RETURN_IF_ERROR(closed_);
  if (transfer.handler) {
    Parcel parcel = {.content = std::move(sent)};
    v1::Transfer::Call& call = *parcel.message.mutable_call();
    call.set_handler(*transfer.handler);
    call.set_key(transfer.key);
    call.set_num_outputs(transfer.received.size());
    unsent_calls_.push_back({run, std::move(parcel)});
    SendCalls();
    return OkStatus();
  }
  run->unfinished_parts += sent.size() + transfer.received.size();
  for (size_t i = 0; i < sent.size(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(Key* const key, FindOrClaim(transfer.sent[i], !transfer.is_host_side));
    key->senders.push_back({run, std::move(sent[i])});
    Serve(transfer.sent[i], *key);
  }
  for (size_t i = 0; i < transfer.received.size(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(Key* const key,
                            FindOrClaim(transfer.received[i], transfer.is_host_side));
    key->receivers.push_back({run, i});
    Serve(transfer.received[i], *key);
  }
  run->FinishPart();
  return OkStatus();
}

StatusOr<TransferExchange::Key*> TransferExchange::FindOrClaim(const std::string& name,
                                                               bool is_to_host) {
  if (const auto found = keys_.find(name); found != keys_.end()) return &found->second;
  if (keys_.size() == kMaxTransferKeys) {
    return ResourceExhausted("the session has used ", kMaxTransferKeys,
                             " keys, which is the most until EAGERD_HostReset");
  }
  MemoryCharge charge(allocator_);
  EAGERD_RETURN_IF_ERROR(charge.Set(kBytesPerKey, "the queue of a host transfer"));
  Key& key = keys_.emplace(name, Key{is_to_host, std::move(charge)}).first->second;
  PostClaim(name);
  return &key;
}

void TransferExchange::PostClaim(const std::string& name) {
  Parcel claim;
  claim.message.set_claim(name);
  lanes_->Post(std::move(claim));
}

void TransferExchange::Serve(const std::string& name, Key& key) {
  if (!key.is_granted) return;
  Deliver(name, key);
  while (!key.senders.empty() && key.window.has_room()) {
    Key::Sender sender = std::move(key.senders.front());
    key.senders.pop_front();
    if (sender.run->is_over()) continue;
    key.window.Push({&sender.value, 1});
    key.values.push_back({std::move(sender.value), /*is_from_client=*/false});
    Deliver(name, key);
    sender.run->FinishPart();
  }
}

void TransferExchange::Deliver(const std::string& name, Key& key) {
  for (; key.is_subscribed && !key.values.empty(); key.values.pop_front()) {
    Parcel value = {.content = Tensors{*std::move(key.values.front().tensor)}};
    value.message.set_value(name);
    lanes_->Post(std::move(value));
  }
  for (; !key.receivers.empty() && (key.is_subscribed || !key.values.empty());
       key.receivers.pop_front()) {
    const auto& [run, output] = key.receivers.front();
    if (key.is_subscribed) {
      run->Finish(FailedPrecondition("the program receives key ", QuoteKey(name),
                                     ", so no op can until EAGERD_HostReset"));
    }
    if (run->is_over()) continue;
    Key::Value value = std::move(key.values.front());
    key.values.pop_front();
    if (value.is_from_client) {
      --key.from_client;
      Parcel taken;
      taken.message.set_taken(name);
      lanes_->Post(std::move(taken));
    } else {
      key.window.Pop();
    }
    if (value.tensor.ok()) {
      run->outputs[output] = *std::move(value.tensor);
      run->FinishPart();
    } else {
      run->Finish(Annotate(value.tensor.status(), Cat("the tensor of key ", QuoteKey(name))));
    }
  }
}

void TransferExchange::SendCalls() {
  for (; !unsent_calls_.empty() && call_window_.has_room(); unsent_calls_.pop_front()) {
    auto& [run, parcel] = unsent_calls_.front();
    call_window_.Push(*parcel.content);
    sent_calls_.emplace_back(run, parcel.message.call().handler());
    lanes_->Post(std::move(parcel));
  }
}

Status TransferExchange::Take(Parcel parcel) {
  const v1::Transfer& message = parcel.message;
  const std::lock_guard lock(mutex_);
  if (!closed_.ok()) return OkStatus();
  switch (message.kind_case()) {
    case v1::Transfer::kGrant:
      return TakeGrant(message.grant(), parcel.content.status());
    case v1::Transfer::kValue:
      return TakeValue(message.value(), std::move(parcel.content));
    case v1::Transfer::kSubscribe: {
      EAGERD_ASSIGN_OR_RETURN(Key* const key, FindGranted(message.subscribe(), true));
      key->is_subscribed = true;
      Serve(message.subscribe(), *key);
      return OkStatus();
    }
    case v1::Transfer::kTaken: {
      EAGERD_ASSIGN_OR_RETURN(Key* const key, FindGranted(message.taken(), true));
      if (!key->is_subscribed || key->window.size() == 0)
        return InvalidArgument("no value of key ", QuoteKey(message.taken()),
                               " is there to be taken");
      key->window.Pop();
      Serve(message.taken(), *key);
      return OkStatus();
    }
    case v1::Transfer::kResult:
      return TakeResult(std::move(parcel.content));
    case v1::Transfer::kPing:
      PostPong();
      return OkStatus();
    case v1::Transfer::kReset:
      Reset();
      return OkStatus();
    case v1::Transfer::kHangUp:
      if (parcel.content.ok()) return InvalidArgument("`hang_up` needs an error");
      CloseLocked(parcel.content.status());
      return OkStatus();
    default:
      return InvalidArgument("a client cannot send a transfer of kind ", message.kind_case());
  }
}

StatusOr<TransferExchange::Key*> TransferExchange::FindGranted(const std::string& name,
                                                               bool is_to_host) {
  const auto found = keys_.find(name);
  if (found != keys_.end() && found->second.is_granted && found->second.is_to_host == is_to_host)
    return &found->second;
  return InvalidArgument("key ", QuoteKey(name.substr(0, kMaxTransferKeyBytes)),
                         " has not been granted for that direction");
}

Status TransferExchange::TakeGrant(const std::string& name, const Status& verdict) {
  const auto found = keys_.find(name);
  if (found == keys_.end() || found->second.is_granted)
    return InvalidArgument("a grant answers no claim");
  if (verdict.ok()) {
    found->second.is_granted = true;
    Serve(name, found->second);
  } else {
    found->second.FailRuns(verdict);
    keys_.erase(found);
  }
  return OkStatus();
}

Status TransferExchange::TakeValue(const std::string& name, StatusOr<Tensors> content) {
  EAGERD_ASSIGN_OR_RETURN(Key* const key, FindGranted(name, /*is_to_host=*/false));
  if (content.ok() && content->size() != 1)
    return InvalidArgument("a value has ", content->size(), " tensors");
  if (key->from_client == TransferWindow::kMaxEntries)
    return InvalidArgument("the values of key ", QuoteKey(name), " have overrun their queue");
  key->values.push_back({content.ok() ? StatusOr<Tensor>(std::move(content->front()))
                                      : StatusOr<Tensor>(content.status()),
                         /*is_from_client=*/true});
  ++key->from_client;
  Serve(name, *key);
  return OkStatus();
}

Status TransferExchange::TakeResult(StatusOr<Tensors> content) {
  if (sent_calls_.empty()) return InvalidArgument("a result answers no call");
  const auto [run, handler] = std::move(sent_calls_.front());
  sent_calls_.pop_front();
  call_window_.Pop();
  if (!content.ok()) content = Annotate(content.status(), Cat("callback ", QuoteKey(handler)));
  run->unfinished_parts = 0;
  run->Finish(std::move(content));
  SendCalls();
  return OkStatus();
}

void TransferExchange::PostPong() {
  Parcel pong;
  pong.message.set_pong(true);
  lanes_->Post(std::move(pong));
}

// Ops that are waiting go on waiting, and so claim their keys again.
void TransferExchange::Reset() {
  PostPong();
  std::erase_if(keys_, [](const auto& entry) {
    return entry.second.senders.empty() && entry.second.receivers.empty();
  });
  for (auto& [name, key] : keys_) {
    key.is_granted = key.is_subscribed = false;
    key.values.clear();
    key.window = {};
    key.from_client = 0;
    PostClaim(name);
  }
}

void TransferExchange::Close(const Status& reason) {
  const std::lock_guard lock(mutex_);
  CloseLocked(reason);
}

void TransferExchange::CloseLocked(const Status& reason) {
  closed_.Update(reason);
  for (auto& [name, key] : keys_) key.FailRuns(closed_);
  for (const Call& call : unsent_calls_) call.run->Finish(closed_);
  for (const auto& [run, handler] : sent_calls_) run->Finish(closed_);
  keys_.clear();
  unsent_calls_.clear();
  sent_calls_.clear();
}

}  // namespace eagerd
