// Direct convolution, plain or transposed. An item sums a tile of the output in registers, so that
// each value that it loads serves several products.
#pragma once

#include "plugins/portable/items/image.h"

SKIFF_ITEMS_BEGIN

// A tile is neighbouring pixels of one row, in neighbouring channels of one group.
enum { kTilePixels = 4, kTileChannels = 8 };

typedef struct {
  ImageMap map;  // Its sizes count tiles.
  SlidingAxis axes[3];
  Index group_inputs;
  Index group_outputs;
  Index group_tiles;
  int transposed;
} ConvParams;
typedef ConvParams NarrowConvParams;

// The position in the input that a tap reads for an output position, or -1 if there is none.
SKIFF_FUNCTION Index SourceOf(const SlidingAxis* axis, int transposed, Long output, Long tap) {
  Long source = output * axis->stride + tap * axis->dilation - axis->pad_before;
  if (transposed) {
    const Long reach = output + axis->pad_before - tap * axis->dilation;
    source = reach % axis->stride == 0 ? reach / axis->stride : -1;
  }
  return source >= 0 && source < axis->input ? (Index)source : -1;
}

// Adds one tap's products, over a group's input channels. `row` is in the first of those.
SKIFF_GENERIC void AddTap(const ConvParams* p, const int channels, GLOBAL const T* row,
                          const Index* columns, GLOBAL const T* weights, T* sums) {
  Index offsets[kTilePixels];
  SKIFF_UNROLL for (int j = 0; j < kTilePixels; ++j) {
    offsets[j] = columns[j] < 0 ? 0 : columns[j] * p->map.from.spatial[2];
  }
  for (Index input = 0; input < p->group_inputs; ++input) {
    SKIFF_UNROLL for (int j = 0; j < kTilePixels; ++j) {
      const T loaded = row[offsets[j]];  // Also in the padding, so that the loop has no branch.
      const T value = columns[j] < 0 ? 0 : loaded;
      SKIFF_UNROLL for (int k = 0; k < kTileChannels; ++k) {
        if (k < channels) sums[j * kTileChannels + k] += value * weights[k];
      }
    }
    row += p->map.from.channel;
    weights += p->group_outputs;
  }
}

// The filter is [groups, taps, group_inputs, group_outputs]. A group's last tile may read weights
// that are not its own, for sums that it does not store; at the filter's end those lie within the
// bytes that follow every tensor. `channels` is a constant once this is inlined.
SKIFF_GENERIC void ConvolveTile(Index tile, const ConvParams* p, const int channels,
                                GLOBAL const T* x, GLOBAL const T* filter, GLOBAL T* out) {
  ImageIndex at = PositionOf(tile, &p->map.sizes);
  const Index group = at.channel / p->group_tiles;
  const Index first = at.channel % p->group_tiles * channels;
  at.channel = group * p->group_outputs + first;
  at.spatial[2] *= kTilePixels;
  const SlidingAxis* axes = p->axes;
  x += PlaneOffset(&p->map.from, at.batch, group * p->group_inputs);

  T sums[kTilePixels * kTileChannels] = {0};
  for (Index d = 0; d < axes[0].taps; ++d) {
    const Index depth = SourceOf(&axes[0], p->transposed, at.spatial[0], d);
    for (Index h = 0; h < axes[1].taps && depth >= 0; ++h) {
      const Index row = SourceOf(&axes[1], p->transposed, at.spatial[1], h);
      for (Index w = 0; w < axes[2].taps && row >= 0; ++w) {
        Index columns[kTilePixels];
        SKIFF_UNROLL for (int j = 0; j < kTilePixels; ++j) {
          columns[j] = SourceOf(&axes[2], p->transposed, (Long)at.spatial[2] + j, w);
        }
        const Index tap = ((group * axes[0].taps + d) * axes[1].taps + h) * axes[2].taps + w;
        const Index weights = tap * p->group_inputs * p->group_outputs + first;
        AddTap(p, channels, x + PixelOffset(&p->map.from, depth, row, 0), columns, filter + weights,
               sums);
      }
    }
  }

  out += OffsetOf(&p->map.to, &at);
  SKIFF_UNROLL for (int k = 0; k < kTileChannels; ++k) {
    SKIFF_UNROLL for (int j = 0; j < kTilePixels; ++j) {
      if (k < channels && k < p->group_outputs - first && j < axes[2].output - at.spatial[2]) {
        out[k * p->map.to.channel + j * p->map.to.spatial[2]] = sums[j * kTileChannels + k];
      }
    }
  }
}

SKIFF_ITEM(Conv, GLOBAL const T* x, GLOBAL const T* filter, GLOBAL T* out) {
  ConvolveTile(i, p, kTileChannels, x, filter, out);
}

// With tiles of one channel, for depthwise convolutions.
SKIFF_ITEM(NarrowConv, GLOBAL const T* x, GLOBAL const T* filter, GLOBAL T* out) {
  ConvolveTile(i, p, 1, x, filter, out);
}

SKIFF_ITEMS_END
