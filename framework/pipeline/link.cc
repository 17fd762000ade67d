#include "skiff/framework/pipeline/link.h"

#include "skiff/framework/passes/kernel_selector.h"

namespace skiff::framework {

std::vector<Port> WithTensors(std::vector<Port> ports, std::vector<phi::DenseTensor>* tensors) {
  tensors->resize(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) ports[i].tensor = &(*tensors)[i];
  return ports;
}

Link::Link(End end, int peer, const std::vector<Port>& ports) : ports_(ports) {
  for (const Port& port : ports) {
    Value* value = graph_.NewValue(port.name);
    value->meta.set_dtype(port.dtype);
    value->meta.set_rank_known(false);
    const AttributeMap attrs = {{"peer", peer}, {"dynamic_shape", true}, {"dtype", port.dtype}};
    Node* node = end == End::kSend
                     ? graph_.Insert(&graph_.main, nullptr, "p_send", {{"x", value}}, attrs, {})
                     : graph_.Insert(&graph_.main, nullptr, "p_recv", {}, attrs, {{"out", value}});
    node->origin = "between two stages";
  }
  KernelSelector(&graph_).SelectAll();
  for (const Node& node : graph_.main.nodes) {
    steps_.emplace_back(node, [&](const Value* value) { return ports.at(value->id).tensor; });
  }
}

void Link::Run() {
  for (size_t i = 0; i < ports_.size(); ++i) {
    // The operators move bytes, and know them only as row-major.
    phi::DenseTensor* tensor = ports_[i].tensor;
    const phi::DataLayout layout = tensor->layout();
    tensor->set_layout(phi::DataLayout::NCHW);
    steps_[i].Reshape(context_);
    steps_[i].Run(context_);
    tensor->set_layout(layout);
  }
}

Sender::Sender(int peer, std::vector<Port> ports)
    : ports_(std::move(ports)), link_(Link::End::kSend, peer, WithTensors(ports_, &copies_)) {}

void Sender::Post() {
  Finish();
  const phi::CPUContext host;
  for (size_t i = 0; i < ports_.size(); ++i) phi::Copy(host, *ports_[i].tensor, &copies_[i]);
  const phi::ActorScope posting(stop_, outbox_, /*copies=*/false, "p_send");
  link_.Run();
  // A transport may move a message only while its sender polls.
  if (!outbox_.empty())
    draining_ = std::async(std::launch::async, [this] { outbox_.Drain(0, &stop_); });
}

void Sender::Finish() {
  if (draining_.valid()) draining_.get();
}

}  // namespace skiff::framework
