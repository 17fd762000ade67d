// A group's messages from one rank to another. Its collectives are in collectives.cc.

#include "skiff/phi/distributed/comm_context.h"

#include "skiff/phi/distributed/channel.h"

namespace skiff::phi {
namespace {

// Null if the message is what the receiver expects.
const char* Mismatch(const Header& sent, const Header& wanted) {
  if (sent.call != wanted.call) return "operator";
  if (sent.dynamic_shape != wanted.dynamic_shape) return "dynamic_shape";
  if (sent.dtype != wanted.dtype && wanted.dtype != DataType::UNDEFINED) return "dtype";
  return !wanted.dynamic_shape && sent.dims.Product() != wanted.dims.Product() ? "size" : nullptr;
}

std::string DescribeWanted(const Header& wanted) {
  if (wanted.call == CommCall::kSendList) return "an array";
  if (!wanted.dynamic_shape) return Format("%s%s", wanted.dtype, wanted.dims);
  return (wanted.dtype == DataType::UNDEFINED ? "a tensor" : ToString(wanted.dtype)) +
         " with dynamic_shape";
}

void ReceiveChecked(Channel& channel, std::string_view call, const Header& wanted, int peer,
                    Place place, DenseTensor* out) {
  const Header sent = channel.ReceiveHeader(call, peer);
  const char* mismatch = Mismatch(sent, wanted);
  if (mismatch == nullptr) return channel.ReceiveBody(call, sent, peer, place, out);
  DenseTensor unwanted;  // It is received all the same, or its sender would wait.
  channel.ReceiveBody(call, sent, peer, CPUPlace(), &unwanted);
  PADDLE_THROW(errors::InvalidArgument(
      "%s mismatch: %s on %s expects %s, but rank %d calls %s%s", mismatch, call, channel.Self(),
      DescribeWanted(wanted), peer, sent,
      sent.dynamic_shape && sent.call == CommCall::kSend ? " with dynamic_shape" : ""));
}

}  // namespace

CommContext::CommContext(std::unique_ptr<Channel> channel) : channel_(std::move(channel)) {}

CommContext::~CommContext() = default;

int CommContext::rank() const { return channel_->rank(); }

int CommContext::size() const { return channel_->size(); }

int CommContext::ring_id() const { return channel_->ring_id(); }

void CommContext::Send(const DenseTensor& x, int peer, bool dynamic_shape) {
  channel_->Send(CommCall::kSend, {&x, 1}, dynamic_shape, peer);
}

void CommContext::Receive(DenseTensor* out, int peer, bool dynamic_shape, Place place) {
  const std::string_view call = NameOf(CommCall::kReceive);
  PADDLE_ENFORCE(dynamic_shape || (out->dtype() != DataType::UNDEFINED && out->dims().IsKnown()),
                 errors::InvalidArgument("%s needs dynamic_shape, or a dtype and dims to expect, "
                                         "and has %s",
                                         call, *out));
  const auto inbox = channel_->LockInbox(call, peer);
  ReceiveChecked(*channel_, call, {CommCall::kSend, out->dtype(), out->dims(), dynamic_shape}, peer,
                 place, out);
}

// A list is its length, and then its tensors.
void CommContext::SendList(const std::vector<DenseTensor>& list, int peer) {
  std::vector<DenseTensor> tensors = {MakeTensor<int64_t>({}, {std::ssize(list)})};
  tensors.insert(tensors.end(), list.begin(), list.end());
  channel_->Send(CommCall::kSendList, tensors, /*dynamic_shape=*/true, peer);
}

std::vector<DenseTensor> CommContext::ReceiveList(int peer, DataType dtype) {
  const std::string_view call = NameOf(CommCall::kReceiveList);
  const auto inbox = channel_->LockInbox(call, peer);
  const Header wanted = {.call = CommCall::kSendList, .dynamic_shape = true};
  DenseTensor length;
  ReceiveChecked(*channel_, call, wanted, peer, CPUPlace(), &length);
  std::vector<DenseTensor> list(GetElement(length, 0).to<int64_t>());
  for (DenseTensor& tensor : list)
    ReceiveChecked(*channel_, call, wanted, peer, CPUPlace(), &tensor);
  for (const DenseTensor& tensor : list) {
    PADDLE_ENFORCE(dtype == DataType::UNDEFINED || !tensor.initialized() || tensor.dtype() == dtype,
                   errors::InvalidArgument("dtype mismatch: %s on %s expects %s, but rank %d sends "
                                           "an array with %s",
                                           call, channel_->Self(), dtype, peer, tensor));
  }
  return list;
}

}  // namespace skiff::phi
