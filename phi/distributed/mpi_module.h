// How the library finds MPI, which it does not link: lib/skiff/mpi.so exports SkiffGetMpi.
#pragma once

#include "skiff/phi/distributed/transport.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

class MpiModule {
 public:
  // Initialises MPI, unless the host program has. Returns whether it did.
  virtual bool Initialize() = 0;
  virtual void Finalize() = 0;
  // For an MPI that is the host's: `last_words` is called as the host finalises it.
  virtual void BeforeFinalize(void (*last_words)()) = 0;
  // Ends every process of the job.
  virtual void Abort(int status) = 0;

  // Each on a duplicate of the communicator.
  virtual std::unique_ptr<Transport> OpenWorld() = 0;
  virtual std::unique_ptr<Transport> Open(int communicator) = 0;

 protected:
  ~MpiModule() = default;
};

}  // namespace skiff::phi

extern "C" skiff::phi::MpiModule* SkiffGetMpi();
#pragma GCC visibility pop
