#include "skiff/phi/distributed/lone_transport.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

namespace skiff::phi {
namespace {

// A transfer that ends when a function says so.
template <typename Function>
class Until final : public Transfer {
 public:
  explicit Until(Function has_ended) : has_ended_(std::move(has_ended)) {}

  bool Poll() override { return has_ended_(); }
  bool Cancel() override { return true; }

 private:
  Function has_ended_;
};

template <typename Function>
Transport::Started Start(Function has_ended) {
  return std::make_unique<Until<Function>>(std::move(has_ended));
}

Transport::Started Copied(const std::byte* from, std::byte* to, size_t size) {
  if (from != to) std::copy_n(from, size, to);
  return Start([] { return true; });
}

class LoneTransport final : public Transport {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  std::unique_ptr<Transport> Subset(const std::vector<int>& /*ranks*/) override {
    return NewLoneTransport();
  }

  Started Send(const std::byte* from, size_t size, int /*peer*/, int tag) override {
    const std::lock_guard lock(mutex_);
    return Copied(from, messages_[tag].emplace_back(size).data(), size);
  }

  Started Receive(std::byte* to, size_t /*size*/, int /*peer*/, int tag) override {
    return Start([this, to, tag] {
      const std::lock_guard lock(mutex_);
      auto& queue = messages_[tag];
      if (queue.empty()) return false;
      std::ranges::copy(queue.front(), to);
      queue.pop_front();
      return true;
    });
  }

  Started Reduce(const std::byte* from, std::byte* to, size_t count, DataType dtype,
                 ReduceType /*type*/, int /*root*/) override {
    return Copied(from, to, count * SizeOf(dtype));
  }
  Started Broadcast(std::byte* data, size_t size, int /*root*/) override {
    return Copied(data, data, size);
  }
  Started AllGather(const std::byte* from, std::byte* to, size_t block) override {
    return Copied(from, to, block);
  }
  Started AllToAll(const std::byte* from, std::byte* to, size_t block) override {
    return Copied(from, to, block);
  }

 private:
  std::mutex mutex_;
  std::map<int, std::deque<std::vector<std::byte>>> messages_;  // By tag.
};

}  // namespace

std::unique_ptr<Transport> NewLoneTransport() { return std::make_unique<LoneTransport>(); }

}  // namespace skiff::phi
