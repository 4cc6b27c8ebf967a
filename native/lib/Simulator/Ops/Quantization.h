// The arithmetic of a writeback: scale, activate, clip and convert.

#ifndef VPTO_LIB_SIMULATOR_OPS_QUANTIZATION_H
#define VPTO_LIB_SIMULATOR_OPS_QUANTIZATION_H

#include "Fractals.h"
#include "Writeback.h"

namespace vpto::sim {

/// The instruction reads 32-bit values, whatever the pointer's type.
inline Element getAccumulatorElement(const Writeback &writeback) {
  return isInteger(writeback.sourceElement) ? Element::I32 : Element::F32;
}

inline Element getWrittenElement(const Writeback &writeback) {
  Element written = writeback.quantization.written;
  return written == Element::Unknown ? getAccumulatorElement(writeback) : written;
}

/// Converts the staged strips of the accumulator to `tile`, a row-major matrix of the written type.
void quantize(Context &context, const Writeback &writeback, const Strips &strips, const Bytes &accumulator,
              Bytes &tile);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_QUANTIZATION_H
