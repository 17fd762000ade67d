// The transport on MPI. Only its non-blocking calls are used, so that the library can bound waits.

#include <mpi.h>

#include <algorithm>
#include <cstdlib>

#include "skiff/phi/distributed/mpi_module.h"

namespace skiff::mpi {
namespace {

namespace errors = phi::errors;
using phi::DataType;
using phi::ReduceType;

void Check(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  PADDLE_THROW(errors::External("MPI failed: %s", std::string_view(text, length)));
}

// MPI counts in int, so more than this goes in pieces. All ranks must have the same.
size_t PieceBytes() {
  static const size_t bytes = [] {
    constexpr size_t kMost = size_t{1} << 30;
    const char* given = std::getenv("SKIFF_MPI_PIECE_BYTES");
    return given == nullptr
               ? kMost
               : std::clamp<size_t>(std::strtoull(given, nullptr, 10), sizeof(double), kMost);
  }();
  return bytes;
}

class Requests final : public phi::Transfer {
 public:
  MPI_Request* Add() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  bool Poll() override {
    int ended = 0;
    Check(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &ended,
                      MPI_STATUSES_IGNORE));
    return ended != 0;
  }

  bool Cancel() override {
    // Last first: a message fills the pieces in order.
    for (auto request = requests_.rbegin(); request != requests_.rend(); ++request) {
      MPI_Status status;
      int cancelled = 0;
      Check(MPI_Cancel(&*request));
      Check(MPI_Wait(&*request, &status));
      Check(MPI_Test_cancelled(&status, &cancelled));
      if (cancelled == 0) return false;
    }
    return true;
  }

 private:
  std::vector<MPI_Request> requests_;
};

// Calls `start(offset, count, request)` for each piece, and once for no elements. `offset` is in
// bytes.
template <typename Start>
phi::Transport::Started InPieces(size_t count, size_t element_size, const Start& start) {
  auto requests = std::make_unique<Requests>();
  size_t done = 0;
  do {
    const size_t piece = std::min(count - done, PieceBytes() / element_size);
    Check(start(done * element_size, static_cast<int>(piece), requests->Add()));
    done += piece;
  } while (done < count);
  return requests;
}

// `count` bytes of each of several blocks, which lie `block` bytes apart.
class PieceOfBlocks {
 public:
  PieceOfBlocks(int count, size_t block) {
    Check(MPI_Type_contiguous(count, MPI_BYTE, &piece_));
    Check(MPI_Type_create_resized(piece_, 0, static_cast<MPI_Aint>(block), &spaced_));
    Check(MPI_Type_commit(&spaced_));
  }
  PieceOfBlocks(const PieceOfBlocks&) = delete;
  PieceOfBlocks& operator=(const PieceOfBlocks&) = delete;
  // MPI keeps a type for as long as a request uses it.
  ~PieceOfBlocks() {
    MPI_Type_free(&spaced_);
    MPI_Type_free(&piece_);
  }

  MPI_Datatype type() const { return spaced_; }

 private:
  MPI_Datatype piece_ = MPI_DATATYPE_NULL;
  MPI_Datatype spaced_ = MPI_DATATYPE_NULL;
};

MPI_Datatype TypeOf(DataType dtype) {
  if (dtype == DataType::FLOAT32) return MPI_FLOAT;
  if (dtype == DataType::FLOAT64) return MPI_DOUBLE;
  return dtype == DataType::INT32 ? MPI_INT32_T : MPI_INT64_T;
}

MPI_Op OpOf(ReduceType type) {
  if (type == ReduceType::kSum) return MPI_SUM;
  if (type == ReduceType::kProd) return MPI_PROD;
  return type == ReduceType::kMax ? MPI_MAX : MPI_MIN;
}

class MpiTransport final : public phi::Transport {
 public:
  // The communicator is its own, and lasts until MPI is finalised.
  explicit MpiTransport(MPI_Comm communicator) : communicator_(communicator) {
    Check(MPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN));
    Check(MPI_Comm_rank(communicator, &rank_));
    Check(MPI_Comm_size(communicator, &size_));
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::unique_ptr<Transport> Subset(const std::vector<int>& ranks) override {
    // Open MPI makes the group with messages of this tag, which the library's must not match.
    constexpr int kTag = 32767;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group chosen = MPI_GROUP_NULL;
    MPI_Comm subset = MPI_COMM_NULL;
    Check(MPI_Comm_group(communicator_, &all));
    Check(MPI_Group_incl(all, static_cast<int>(ranks.size()), ranks.data(), &chosen));
    Check(MPI_Comm_create_group(communicator_, chosen, kTag, &subset));
    Check(MPI_Group_free(&chosen));
    Check(MPI_Group_free(&all));
    return std::make_unique<MpiTransport>(subset);
  }

  Started Send(const std::byte* from, size_t size, int peer, int tag) override {
    return InPieces(size, 1, [&](size_t at, int count, MPI_Request* request) {
      return MPI_Isend(from + at, count, MPI_BYTE, peer, tag, communicator_, request);
    });
  }

  Started Receive(std::byte* to, size_t size, int peer, int tag) override {
    return InPieces(size, 1, [&](size_t at, int count, MPI_Request* request) {
      return MPI_Irecv(to + at, count, MPI_BYTE, peer, tag, communicator_, request);
    });
  }

  Started Reduce(const std::byte* from, std::byte* to, size_t count, DataType dtype,
                 ReduceType type, int root) override {
    const bool gets_result = root == kEveryRank || root == rank_;
    return InPieces(count, phi::SizeOf(dtype), [&](size_t at, int piece, MPI_Request* request) {
      const void* source = gets_result && from == to ? MPI_IN_PLACE : from + at;
      return root == kEveryRank
                 ? MPI_Iallreduce(source, to + at, piece, TypeOf(dtype), OpOf(type), communicator_,
                                  request)
                 : MPI_Ireduce(source, gets_result ? to + at : nullptr, piece, TypeOf(dtype),
                               OpOf(type), root, communicator_, request);
    });
  }

  Started Broadcast(std::byte* data, size_t size, int root) override {
    return InPieces(size, 1, [&](size_t at, int count, MPI_Request* request) {
      return MPI_Ibcast(data + at, count, MPI_BYTE, root, communicator_, request);
    });
  }

  Started AllGather(const std::byte* from, std::byte* to, size_t block) override {
    return InPieces(block, 1, [&](size_t at, int count, MPI_Request* request) {
      const PieceOfBlocks piece(count, block);
      return MPI_Iallgather(from + at, 1, piece.type(), to + at, 1, piece.type(), communicator_,
                            request);
    });
  }

  Started AllToAll(const std::byte* from, std::byte* to, size_t block) override {
    return InPieces(block, 1, [&](size_t at, int count, MPI_Request* request) {
      const PieceOfBlocks piece(count, block);
      return MPI_Ialltoall(from + at, 1, piece.type(), to + at, 1, piece.type(), communicator_,
                           request);
    });
  }

 private:
  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 0;
};

bool IsInitialized() {
  int initialized = 0;
  Check(MPI_Initialized(&initialized));
  return initialized != 0;
}

void CheckIsUsable() {
  int finalized = 0;
  Check(MPI_Finalized(&finalized));
  PADDLE_ENFORCE(IsInitialized() && finalized == 0,
                 errors::PreconditionNotMet("the MPI that Skiff was built with is not running"));
  int level = 0;
  Check(MPI_Query_thread(&level));
  PADDLE_ENFORCE_EQ(level, MPI_THREAD_MULTIPLE,
                    errors::PreconditionNotMet("Skiff communicates from several threads: start MPI "
                                               "with MPI_Init_thread and MPI_THREAD_MULTIPLE"));
}

std::unique_ptr<phi::Transport> OnDuplicate(MPI_Comm communicator) {
  MPI_Comm duplicate = MPI_COMM_NULL;
  Check(MPI_Comm_dup(communicator, &duplicate));
  return std::make_unique<MpiTransport>(duplicate);
}

class Module final : public phi::MpiModule {
 public:
  bool Initialize() override {
    if (IsInitialized()) return false;
    setenv("OMPI_MCA_opal_signal", "", /*overwrite=*/0);  // Or Open MPI installs signal handlers.
    int level = 0;
    Check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level));
    return true;
  }

  void Finalize() override { Check(MPI_Finalize()); }

  // The first thing that MPI_Finalize does is to delete the attributes of MPI_COMM_SELF.
  void BeforeFinalize(void (*last_words)()) override {
    CheckIsUsable();
    const auto on_delete = [](MPI_Comm, int /*key*/, void* function, void* /*state*/) {
      try {
        reinterpret_cast<void (*)()>(function)();
        return MPI_SUCCESS;
      } catch (const phi::EnforceNotMet&) {
        return MPI_ERR_OTHER;
      }
    };
    int key = 0;
    Check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr));
    Check(MPI_Comm_set_attr(MPI_COMM_SELF, key, reinterpret_cast<void*>(last_words)));
  }

  void Abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

  std::unique_ptr<phi::Transport> OpenWorld() override {
    CheckIsUsable();
    return OnDuplicate(MPI_COMM_WORLD);
  }

  std::unique_ptr<phi::Transport> Open(int communicator) override {
    CheckIsUsable();
    MPI_Comm given = MPI_Comm_f2c(communicator);
    PADDLE_ENFORCE(given != MPI_COMM_NULL && given != MPI_Comm(),
                   errors::InvalidArgument("%d is not an MPI communicator", communicator));
    return OnDuplicate(given);
  }
};

}  // namespace
}  // namespace skiff::mpi

skiff::phi::MpiModule* SkiffGetMpi() {
  static skiff::mpi::Module module;
  return &module;
}
