// The fractal (NZ) layout of matrices in on-chip memory, and moves between it and other layouts.
//
// A matrix is cut into column strips one block wide, stored one after another; within a strip, rows are contiguous.
// Sixteen rows of a strip are a *fractal*. The right operand is stored transposed, so K runs along the rows of both.

#ifndef VPTO_LIB_SIMULATOR_OPS_FRACTALS_H
#define VPTO_LIB_SIMULATOR_OPS_FRACTALS_H

#include "Context.h"

#include <algorithm>

namespace vpto::sim {

constexpr int fractalRows = 16;
constexpr int fractalBytes = fractalRows * blockBytes;
/// The accumulator's strips are this many elements wide, rather than one block.
constexpr int accumulatorColumns = 16;
/// The number of elements along K that share an MX scale.
constexpr int scaleGroup = 32;

/// A matrix in strips. All sizes but `rows` are in bytes.
///
/// Its staged copy keeps the order of the strips, so that a strip moves as one burst. There the strips have no gaps
/// between them, and the last may be narrower than the others.
struct Strips {
  int64_t rows, rowBytes, stripStride;
  int64_t width = blockBytes, rowStride = width;

  int64_t count() const { return ceilDiv(rowBytes, width); }
  int64_t getWidth(int64_t strip) const { return std::min(width, rowBytes - strip * width); }
  /// Returns where a row of a strip is in the staged copy.
  int64_t locate(int64_t strip, int64_t row = 0) const { return strip * rows * width + row * getWidth(strip); }

  /// Calls `visit(pointer, footprint, stagedOffset)` for the full strips, and then for the narrow one.
  template <typename Visit>
  void forEachFootprint(Pointer start, Visit visit) const {
    int64_t full = rowBytes / width;
    if (full)
      visit(start, Footprint{{{full, stripStride}, {rows, rowStride}}, width}, 0);
    if (rowBytes % width)
      visit(start + full * stripStride, Footprint{{{rows, rowStride}}, rowBytes % width}, locate(full));
  }

  int64_t measure(const Context &context) const { return context.measure({{{rows, 0}}, rowBytes}); }
  void gather(Context &context, Pointer start, Bytes &out) const;
  void scatter(Context &context, Pointer start, const Bytes &value) const;
};

/// Calls `move(to, from)` with the bytes, and again with their origins if some are undefined. It must write all of
/// `out`. A zero that it writes is defined.
template <typename Move>
void rearrange(Bytes &out, const Bytes &in, Move move) {
  move(out.data(), in.data());
  if (!in.isDefined())
    move(out.trackOrigins(), in.getOrigins());
}

/// Writes the transpose of a matrix of `rows` by `columns`. Sizes and pitches are in bytes; `size` is 1, 2, 4, 8 or 16.
void transposeBytes(void *to, int64_t toPitch, const void *from, int64_t fromPitch, int64_t rows, int64_t columns,
                    int size);

/// The same for the `move` of `rearrange`, where a `Unit` is a byte or its origin.
template <typename Unit>
void transpose(Unit *to, int64_t toPitch, const Unit *from, int64_t fromPitch, int64_t rows, int64_t columns,
               int size) {
  constexpr int unit = sizeof(Unit);
  transposeBytes(to, toPitch * unit, from, fromPitch * unit, rows, columns, size * unit);
}

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_FRACTALS_H
