#include "Fractals.h"

namespace vpto::sim {

void Strips::gather(Context &context, Pointer start, Bytes &out) const {
  forEachFootprint(start, [&](Pointer pointer, const Footprint &footprint, int64_t at) {
    context.gather(pointer, footprint, out, at);
  });
}

void Strips::scatter(Context &context, Pointer start, const Bytes &value) const {
  forEachFootprint(start, [&](Pointer pointer, const Footprint &footprint, int64_t from) {
    context.scatter(pointer, footprint, value, from);
  });
}

template <int size>
static void transposeElements(char *to, int64_t toPitch, const char *from, int64_t fromPitch, int64_t rows,
                              int64_t columns) {
  // A band of rows stays in the cache while its columns are read.
  constexpr int band = 8;
  int64_t top = 0;
  for (; top + band <= rows; top += band)
    for (int64_t column = 0; column < columns; ++column)
#pragma GCC unroll 8
      for (int row = 0; row < band; ++row)
        std::memcpy(to + column * toPitch + (top + row) * size, from + (top + row) * fromPitch + column * size, size);
  for (; top < rows; ++top)
    for (int64_t column = 0; column < columns; ++column)
      std::memcpy(to + column * toPitch + top * size, from + top * fromPitch + column * size, size);
}

void transposeBytes(void *to, int64_t toPitch, const void *from, int64_t fromPitch, int64_t rows, int64_t columns,
                    int size) {
  static constexpr std::array bySize = {transposeElements<1>, transposeElements<2>, transposeElements<4>,
                                        transposeElements<8>, transposeElements<16>};
  bySize[__builtin_ctz(size)](static_cast<char *>(to), toPitch, static_cast<const char *>(from), fromPitch, rows,
                              columns);
}

} // namespace vpto::sim
