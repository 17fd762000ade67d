// Long work runs without the global interpreter lock.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <utility>

#include "skiff/phi/common/enforce.h"

namespace skiff::python {

// Like nanobind's gil_scoped_release, but a daemon thread may be inside it when Python exits.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

// An object that serves one thread at a time. The lock itself guards the flag.
template <typename T>
class Exclusive {
 public:
  explicit Exclusive(std::unique_ptr<T> object) : object_(std::move(object)) {}

  // For work that keeps the lock.
  T* operator->() {
    CheckIsIdle();
    return object_.get();
  }

  // For work that may give it up. Other threads get an error meanwhile.
  template <typename Work>
  auto Use(const Work& work) {
    CheckIsIdle();
    struct Claim {
      bool& busy;
      ~Claim() { busy = false; }
    };
    const Claim claim{busy_ = true};
    return work(*object_);
  }

  template <typename Work>
  auto UseWithoutGil(const Work& work) {
    return Use([&](T& object) {
      const ReleasedGil released;
      return work(object);
    });
  }

  // For what is safe from any thread.
  T& shared() { return *object_; }

 private:
  void CheckIsIdle() const {
    PADDLE_ENFORCE(!busy_, phi::errors::PreconditionNotMet(
                               "another thread is already running this object, which serves one "
                               "at a time; give each thread a clone or a copy of its own"));
  }

  std::unique_ptr<T> object_;
  bool busy_ = false;
};

}  // namespace skiff::python
