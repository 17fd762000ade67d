#include "skiff/framework/training/data_parallel.h"

#include <algorithm>
#include <map>

#include "skiff/framework/training/batches.h"
#include "skiff/framework/training/program_editor.h"
#include "skiff/phi/distributed/comm_context.h"

namespace skiff::framework {
namespace {

using Names = std::vector<std::string>;

// In elements. Below the first, waking a thread for a bucket costs more than its overlap saves.
// Several let one travel while the rest are computed, and the last cannot overlap, so none is huge.
constexpr int64_t kSmallestBucket = 1 << 16;
constexpr int64_t kLargestBucket = 1 << 22;
constexpr int64_t kBucketsWanted = 4;

bool IsASum(const BlockDesc& block, std::string loss) {
  for (auto op = block.AllOps().rbegin(); op != block.AllOps().rend(); ++op) {
    if (std::ranges::count(op->Output("Out"), loss) == 0) continue;
    if ((op->Type() != "scale" && op->Type() != "assign") || op->Input("X").empty())
      return op->Type() == "reduce_sum";
    loss = op->Input("X")[0];
  }
  return false;
}

// Copies the operators to the end of the block one by one, with the buckets' between them.
class Reducer {
 public:
  Reducer(ProgramDesc* program, std::string share, int ring_id)
      : block_(program->MutableBlock(0)),
        editor_(program, OpRole::kBackward),
        share_(std::move(share)),
        ring_id_(ring_id) {}

  // Returns the whole batch's loss.
  std::string Rewrite(const std::string& loss, const std::vector<Gradient>& gradients) {
    int64_t total = 0;
    for (const auto& [var, grad] : gradients)
      total += (dims_[grad] = editor_.Var(var).GetShape()).Product();
    capacity_ = std::clamp(total / kBucketsWanted, kSmallestBucket, kLargestBucket);

    std::string whole_loss = TreatAsGradient(loss);
    std::deque<OpDesc> ops = std::exchange(*block_->MutableOps(), {});
    const std::multimap<size_t, std::string> completed = WhereEachIsComplete(ops);
    for (size_t position = 0; position < ops.size(); ++position) {
      for (const std::string& name : InputNames(ops[position])) Await(name);
      block_->AppendOp(std::move(ops[position]));
      const auto [first, last] = completed.equal_range(position);
      for (auto entry = first; entry != last; ++entry) Add(entry->second);
    }
    return whole_loss;
  }

 private:
  struct Bucket {
    Names grads;
    std::vector<int64_t> sizes;
    std::string reduced;  // Empty while it is being filled.
  };

  // So that it travels in the first bucket, and needs no message of its own.
  std::string TreatAsGradient(const std::string& loss) {
    std::deque<OpDesc>& ops = *block_->MutableOps();
    const auto writer = std::find_if(ops.rbegin(), ops.rend(), [&](const OpDesc& op) {
      return std::ranges::count(OutputNames(op), loss) != 0;
    });
    const std::string part =
        editor_.NewVar(loss + ".part", editor_.Var(loss).GetDataType(), {})->Name();
    ops.insert(writer.base(), {"assign", {{"X", {loss}}}, {{"Out", {part}}}});
    dims_[part] = {};
    return editor_.Apply("assign", {{"X", {part}}}, {});
  }

  // At its last write before any read, since clipping writes a gradient again.
  std::multimap<size_t, std::string> WhereEachIsComplete(const std::deque<OpDesc>& ops) const {
    std::map<std::string, size_t> written;
    std::multimap<size_t, std::string> completed;
    std::set<std::string> read;
    for (size_t position = 0; position < ops.size(); ++position) {
      for (const std::string& name : InputNames(ops[position])) {
        if (written.contains(name) && read.insert(name).second)
          completed.emplace(written[name], name);
      }
      for (const std::string& name : OutputNames(ops[position])) {
        if (dims_.contains(name)) written[name] = position;
      }
    }
    for (const auto& [grad, dims] : dims_) {
      PADDLE_ENFORCE(
          read.contains(grad),
          errors::NotFound("the program has no gradient %s for the ranks to add up", grad));
    }
    return completed;
  }

  void Add(const std::string& grad) {
    const VarDesc& var = editor_.Var(grad);
    if (var.GetType() == VarType::SELECTED_ROWS) {
      return editor_.Append({"all_reduce_rows",
                             {{"X", {grad}}, {"ScaleTensor", {share_}}},
                             {{"Out", {grad}}},
                             {{"ring_id", ring_id_}}});
    }
    if (open_ && editor_.Var(open_->grads[0]).GetDataType() != var.GetDataType()) Send();
    if (!open_) open_ = std::make_shared<Bucket>();
    open_->grads.push_back(grad);
    open_->sizes.push_back(dims_[grad].Product());
    filled_ += open_->sizes.back();
    bucket_of_[grad] = open_;
    if (filled_ >= capacity_) Send();
  }

  void Send() {
    Names flat;
    for (const std::string& grad : open_->grads) {
      flat.push_back(editor_.Apply("reshape2", {{"X", {grad}}}, {phi::kUnknownDim},
                                   {{"shape", std::vector{-1}}}));
    }
    const phi::DDim dims = {filled_};
    const std::string joined =
        flat.size() == 1 ? flat[0] : editor_.Apply("concat", {{"X", flat}}, dims);
    const std::string part =
        editor_.Apply("scale", {{"X", {joined}}, {"ScaleTensor", {share_}}}, dims);
    open_->reduced =
        editor_.NewVar(joined + ".all", editor_.Var(joined).GetDataType(), dims)->Name();
    editor_.Append(
        {"all_reduce", {{"x", {part}}}, {{"out", {open_->reduced}}}, {{"ring_id", ring_id_}}});
    open_ = nullptr;
    filled_ = 0;
  }

  // A bucket is unpacked only when it is needed, since arithmetic waits for it there.
  void Await(const std::string& name) {
    if (!bucket_of_.contains(name)) return;
    if (open_) Send();
    const std::shared_ptr<Bucket> bucket = bucket_of_[name];
    Names pieces = {bucket->reduced};
    if (bucket->grads.size() > 1) {
      pieces.clear();
      for (const std::string& grad : bucket->grads) {
        pieces.push_back(
            editor_.NewVar(grad + ".piece", editor_.Var(grad).GetDataType(), {phi::kUnknownDim})
                ->Name());
      }
      editor_.Append(
          {"split", {{"X", {bucket->reduced}}}, {{"Out", pieces}}, {{"sections", bucket->sizes}}});
    }
    for (size_t i = 0; i < pieces.size(); ++i) {
      const std::string& grad = bucket->grads[i];
      editor_.Append({"reshape2",
                      {{"X", {pieces[i]}}},
                      {{"Out", {grad}}},
                      {{"shape", dims_[grad].ToVector()}}});
      bucket_of_.erase(grad);
    }
  }

  BlockDesc* block_;
  ProgramEditor editor_;
  std::string share_;
  int ring_id_;
  std::map<std::string, phi::DDim> dims_;  // Of each gradient.
  int64_t capacity_ = 0;
  int64_t filled_ = 0;
  std::shared_ptr<Bucket> open_;
  std::map<std::string, std::shared_ptr<Bucket>> bucket_of_;
};

}  // namespace

DataParallel::DataParallel(ProgramDesc* program, const std::string& loss,
                           const std::vector<Gradient>& gradients, int ring_id)
    : ring_id_(ring_id),
      loss_is_a_sum_(IsASum(program->Block(0), loss)),
      share_(ProgramEditor(program, OpRole::kBackward)
                 .NewVar("share", phi::DataType::FLOAT32, {1})
                 ->Name()),
      loss_(Reducer(program, share_, ring_id).Rewrite(loss, gradients)) {}

FeedMap DataParallel::PartOf(const FeedMap& batch) const {
  const phi::CommContext& group = phi::CommContext::Get(ring_id_);
  const int64_t samples = CountSamples(batch);
  const int64_t first = samples * group.rank() / group.size();
  const int64_t count = samples * (group.rank() + 1) / group.size() - first;
  const double share =
      loss_is_a_sum_ ? count > 0 : static_cast<double>(count) / static_cast<double>(samples);
  FeedMap part = {{share_, phi::MakeTensor<float>({1}, {static_cast<float>(share)})}};
  for (const auto& [name, all] : batch) {
    // The mean of no samples would be NaN, so a rank that has none takes one that counts for
    // nothing.
    phi::DDim dims = all.dims();
    dims[0] = std::max<int64_t>(count, 1);
    phi::DenseTensor& rows = part[name] = phi::DenseTensor(all.dtype(), dims);
    std::copy_n(all.bytes() + first * (all.nbytes() / samples), rows.nbytes(), rows.bytes());
  }
  return part;
}

}  // namespace skiff::framework
