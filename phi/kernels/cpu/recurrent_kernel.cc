// All recurrent operators run their sequences side by side, longest first. Those that have not yet
// ended are then the first rows of the state, and one matrix product serves them all.
#include <algorithm>
#include <span>

#include "skiff/phi/core/budget.h"
#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/kernels/cpu/fused/fused_output.h"
#include "skiff/phi/kernels/funcs/optional.h"
#include "skiff/phi/kernels/funcs/recurrent_cells.h"
#include "skiff/phi/kernels/funcs/sequences.h"

namespace skiff::phi {
namespace {

using funcs::AllocOrNull;
using funcs::DataOrNull;

// Where the steps of one sequence lie.
struct Track {
  int64_t index;  // In the batch.
  int64_t first_row;
  int64_t row_step;
  int64_t length;

  int64_t Row(int64_t step, bool reverse) const {
    return first_row + (reverse ? length - 1 - step : step) * row_step;
  }
};

std::span<const Track> LongestFirst(Track* tracks, int64_t count) {
  std::sort(tracks, tracks + count,
            [](const Track& a, const Track& b) { return a.length > b.length; });
  return {tracks, tracks + count};
}

std::span<const Track> LodTracks(const DenseTensor& x, ScratchGuard* scratch) {
  const funcs::Sequences sequences(x);
  auto* tracks = scratch->Alloc<Track>(sequences.count());
  for (int64_t i = 0; i < sequences.count(); ++i) {
    tracks[i] = {i, sequences.first(i), 1, sequences.length(i)};
  }
  return LongestFirst(tracks, sequences.count());
}

// For an `x` that is [steps, batch, ...].
std::span<const Track> PaddedTracks(const DenseTensor& x, const DenseTensor* length,
                                    ScratchGuard* scratch) {
  const int64_t steps = x.dims()[0];
  const int64_t batch = x.dims()[1];
  const int64_t* lengths = length ? funcs::CheckedLengths(*length, steps) : nullptr;
  auto* tracks = scratch->Alloc<Track>(batch);
  for (int64_t i = 0; i < batch; ++i) tracks[i] = {i, i, batch, lengths ? lengths[i] : steps};
  return LongestFirst(tracks, batch);
}

// Where a state comes from and goes to. Any may be null.
template <typename T>
struct StateEnds {
  const T* first = nullptr;  // [batch, size]; zeros if null.
  T* steps = nullptr;        // A row for each row of the input.
  T* last = nullptr;         // [batch, size].
};

// One layer in one direction.
template <typename T>
struct Pass {
  std::span<const Track> tracks;
  bool reverse;
  int64_t size;
  int64_t steps_stride;  // Between the rows of a state's `steps`.
  const T* projected;    // [rows, gates * size].
  const T* bias;         // [gates * size], or null.
  StateEnds<T> hidden;
  StateEnds<T> memory = {};
};

// The running value of a state: a row for each track.
template <typename T>
class State {
 public:
  State(const Pass<T>& pass, const StateEnds<T>& ends, ScratchGuard* scratch)
      : pass_(pass), ends_(ends), data_(scratch->Alloc<T>(std::ssize(pass.tracks) * pass.size)) {
    T* to = data_;
    for (const Track& track : pass.tracks) {
      to = ends.first ? std::copy_n(ends.first + track.index * pass.size, pass.size, to)
                      : std::fill_n(to, pass.size, T{0});
    }
  }

  T* data() const { return data_; }

  void WriteStep(int64_t step, int64_t batch) const {
    for (int64_t i = 0; i < batch && ends_.steps != nullptr; ++i) {
      const int64_t row = pass_.tracks[i].Row(step, pass_.reverse);
      std::copy_n(data_ + i * pass_.size, pass_.size, ends_.steps + row * pass_.steps_stride);
    }
  }

  void WriteLast() const {
    for (int64_t i = 0; i < std::ssize(pass_.tracks) && ends_.last != nullptr; ++i) {
      std::copy_n(data_ + i * pass_.size, pass_.size,
                  ends_.last + pass_.tracks[i].index * pass_.size);
    }
  }

 private:
  const Pass<T>& pass_;
  StateEnds<T> ends_;
  T* data_;
};

template <typename T>
void GatherGates(const Pass<T>& pass, int64_t step, int64_t batch, int64_t width, T* gates) {
  for (const Track& track : pass.tracks.first(batch)) {
    std::copy_n(pass.projected + track.Row(step, pass.reverse) * width, width, gates);
    if (const T* bias = pass.bias; bias != nullptr) {
      for (int64_t i = 0; i < width; ++i) gates[i] += bias[i];
    }
    gates += width;
  }
}

template <typename T, typename Cell>
void Run(const CPUContext& dev_ctx, const Pass<T>& pass, const Cell& cell) {
  const int64_t width = Cell::kGates * pass.size;
  int64_t batch = std::ssize(pass.tracks);
  ScratchGuard scratch(dev_ctx);
  T* gates = scratch.Alloc<T>(batch * width);
  const State<T> hidden(pass, pass.hidden, &scratch);
  const State<T> memory(pass, pass.memory, &scratch);
  for (int64_t step = 0;; ++step) {
    while (batch > 0 && pass.tracks[batch - 1].length <= step) --batch;
    if (batch == 0) break;
    CheckInterruption();
    GatherGates(pass, step, batch, width, gates);
    cell(dev_ctx, {batch, pass.size, gates, hidden.data(), memory.data()});
    hidden.WriteStep(step, batch);
    memory.WriteStep(step, batch);
  }
  hidden.WriteLast();
  memory.WriteLast();
}

template <typename T>
Pass<T> LodPass(const CPUContext& dev_ctx, const DenseTensor& input, const DenseTensor* h0,
                const DenseTensor* bias, bool reverse, DenseTensor* hidden, ScratchGuard* scratch) {
  return {.tracks = LodTracks(input, scratch),
          .reverse = reverse,
          .size = hidden->dims()[1],
          .steps_stride = hidden->dims()[1],
          .projected = input.data<T>(),
          .bias = DataOrNull<T>(bias),
          .hidden = {DataOrNull<T>(h0), dev_ctx.Alloc<T>(hidden)}};
}

template <typename T, typename Context>
void GruKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor* h0,
               const DenseTensor& weight, const DenseTensor* bias, RecurrentActivation activation,
               RecurrentActivation gate_activation, bool is_reverse, bool origin_mode,
               DenseTensor* hidden) {
  const int64_t size = weight.dims()[0];
  ScratchGuard scratch(dev_ctx);
  const Pass<T> pass = LodPass<T>(dev_ctx, input, h0, bias, is_reverse, hidden, &scratch);
  const funcs::RecurrentWeight<T> gates{{weight.data<T>(), 2 * size}, size, 2 * size};
  Run(dev_ctx, pass,
      funcs::ResetFirstGruCell<T>{
          .gate_weight = gates,
          .candidate_weight = {{weight.data<T>() + gates.stored_size(), size}, size, size},
          .gate_activation = gate_activation,
          .candidate_activation = activation,
          .update_keeps_state = origin_mode});
}

template <typename T, typename Context>
void LstmKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor* h0,
                const DenseTensor* c0, const DenseTensor& weight, const DenseTensor& bias,
                bool use_peepholes, bool is_reverse, RecurrentActivation gate_activation,
                RecurrentActivation cell_activation, RecurrentActivation candidate_activation,
                DenseTensor* hidden, DenseTensor* cell) {
  const int64_t size = weight.dims()[0];
  ScratchGuard scratch(dev_ctx);
  Pass<T> pass = LodPass<T>(dev_ctx, input, h0, &bias, is_reverse, hidden, &scratch);
  pass.memory = {DataOrNull<T>(c0), AllocOrNull<T>(dev_ctx, cell)};
  Run(dev_ctx, pass,
      funcs::LstmCell<T>{.weight = {{weight.data<T>(), 4 * size}, size, 4 * size},
                         .candidate_first = true,
                         .peepholes = use_peepholes ? bias.data<T>() + 4 * size : nullptr,
                         .gate_activation = gate_activation,
                         .cell_activation = cell_activation,
                         .candidate_activation = candidate_activation});
}

// Runs a pass of `rnn` whose bias is still only b_ih. `weight` is W_hh and `bias` is b_hh.
template <typename T>
void RunInMode(const CPUContext& dev_ctx, RnnMode mode, Pass<T> pass, const T* weight,
               const T* bias) {
  const int64_t size = pass.size;
  const int64_t width = GateCount(mode) * size;
  const funcs::RecurrentWeight<T> gates{{weight, 1, size}, size, width};
  ScratchGuard scratch(dev_ctx);
  if (mode == RnnMode::kGru) {
    T* weighted = scratch.Alloc<T>(MultiplyDims(std::ssize(pass.tracks), width));
    return Run(dev_ctx, pass, funcs::ResetLastGruCell<T>{gates, bias, weighted});
  }
  T* both_biases = scratch.Alloc<T>(width);
  for (int64_t i = 0; i < width; ++i) both_biases[i] = pass.bias[i] + bias[i];
  pass.bias = both_biases;
  if (mode == RnnMode::kLstm) return Run(dev_ctx, pass, funcs::LstmCell<T>{gates});
  using enum RecurrentActivation;
  Run(dev_ctx, pass, funcs::SimpleCell<T>{gates, mode == RnnMode::kTanh ? kTanh : kRelu});
}

template <typename T, typename Context>
void RnnKernel(const Context& dev_ctx, const DenseTensor& input, TensorList pre_state,
               TensorList weights, const DenseTensor* sequence_length, float /*dropout_prob*/,
               bool is_bidirec, int hidden_size, int num_layers, RnnMode mode, bool /*is_test*/,
               DenseTensor* out, MutableTensorList state) {
  const int64_t size = hidden_size;
  const int64_t width = GateCount(mode) * size;
  const int64_t rows = input.dims().Product(0, 2);
  const int64_t directions = is_bidirec ? 2 : 1;
  const int64_t passes = num_layers * directions;
  ScratchGuard scratch(dev_ctx);
  const std::span<const Track> tracks = PaddedTracks(input, sequence_length, &scratch);
  T* projected = scratch.Alloc<T>(MultiplyDims(rows, width));
  // Layers write to these in turn, so that the last writes to Out.
  T* const outputs[] = {dev_ctx.template Alloc<T>(out),
                        scratch.Alloc<T>(num_layers > 1 ? out->numel() : 0)};

  funcs::Matrix<T> layer_input{input.data<T>(), input.dims()[2]};
  for (int64_t layer = 0; layer < num_layers; ++layer) {
    T* layer_output = outputs[(num_layers - 1 - layer) % 2];
    if (sequence_length != nullptr) std::fill_n(layer_output, out->numel(), T{0});
    for (int64_t direction = 0; direction < directions; ++direction) {
      const int64_t index = layer * directions + direction;
      const auto ends = [&](int which, T* steps) {
        if (which >= state.size()) return StateEnds<T>{};
        const int64_t offset = index * input.dims()[1] * size;
        return StateEnds<T>{pre_state[which]->data<T>() + offset, steps,
                            dev_ctx.template Alloc<T>(state[which]) + offset};
      };
      const int64_t depth = layer_input.row_stride;
      const funcs::RecurrentWeight<T> projection{
          {weights[2 * index]->data<T>(), 1, depth}, depth, width};
      projection.Multiply(dev_ctx, rows, layer_input.data, projected, width, /*accumulate=*/false);
      const Pass<T> pass{.tracks = tracks,
                         .reverse = direction == 1,
                         .size = size,
                         .steps_stride = directions * size,
                         .projected = projected,
                         .bias = weights[2 * (passes + index)]->data<T>(),
                         .hidden = ends(0, layer_output + direction * size),
                         .memory = ends(1, nullptr)};
      RunInMode(dev_ctx, mode, pass, weights[2 * index + 1]->data<T>(),
                weights[2 * (passes + index) + 1]->data<T>());
    }
    layer_input = {layer_output, directions * size};
  }
}

void PackGruWeight(const CPUContext& dev_ctx, const DenseTensor& weight, DenseTensor* packed) {
  CheckRank("Weight", weight, 2);
  const int64_t size = weight.dims()[0];
  CheckDims("Weight", weight, {size, MultiplyDims(3, size)});
  const int64_t gates = funcs::PackedSize(size, 2 * size);
  float* to = fused::ReservePacked(dev_ctx, gates + funcs::PackedSize(size, size), packed);
  funcs::PackRows({weight.data<float>(), 2 * size}, 0, size, size, 2 * size, to);
  funcs::PackRows({weight.data<float>() + 2 * size * size, size}, 0, size, size, size, to + gates);
}

void PackMatrix(const CPUContext& dev_ctx, funcs::Matrix<float> matrix, int64_t k, int64_t n,
                DenseTensor* packed) {
  funcs::PackRows(matrix, 0, k, k, n,
                  fused::ReservePacked(dev_ctx, funcs::PackedSize(k, n), packed));
}

void PackLstmWeight(const CPUContext& dev_ctx, const DenseTensor& weight, DenseTensor* packed) {
  CheckRank("Weight", weight, 2);
  const DDim& dims = weight.dims();
  PackMatrix(dev_ctx, {weight.data<float>(), dims[1]}, dims[0], dims[1], packed);
}

// The list also holds the biases, which stay as they are.
void PackRnnWeight(const CPUContext& dev_ctx, const DenseTensor& weight, int /*position*/,
                   DenseTensor* packed) {
  if (const DDim& dims = weight.dims(); dims.size() == 2) {
    return PackMatrix(dev_ctx, {weight.data<float>(), 1, dims[1]}, dims[1], dims[0], packed);
  }
  std::copy_n(weight.data<float>(), weight.numel(),
              fused::ReservePacked(dev_ctx, weight.numel(), packed));
}

}  // namespace

PD_REGISTER_KERNEL(gru, CPU, ALL_LAYOUT, GruKernel, float, double) {
  if (kernel->key().dtype() == DataType::FLOAT32) kernel->InputAt(2).SetPacker(PackGruWeight);
}
PD_REGISTER_KERNEL(lstm, CPU, ALL_LAYOUT, LstmKernel, float, double) {
  if (kernel->key().dtype() == DataType::FLOAT32) kernel->InputAt(3).SetPacker(PackLstmWeight);
}
PD_REGISTER_KERNEL(rnn, CPU, ALL_LAYOUT, RnnKernel, float, double) {
  if (kernel->key().dtype() == DataType::FLOAT32) kernel->InputAt(2).SetPacker(PackRnnWeight);
  kernel->InputAt(3).SetDataType(DataType::INT64);
}

}  // namespace skiff::phi
