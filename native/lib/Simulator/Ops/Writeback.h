// Accumulator writeback: scale, activate, clip, convert, and store in the destination's layout.

#ifndef VPTO_LIB_SIMULATOR_OPS_WRITEBACK_H
#define VPTO_LIB_SIMULATOR_OPS_WRITEBACK_H

#include "Atomic.h"

namespace vpto::sim {

/// What a quantisation mode does.
struct Quantization {
  /// The mode alone selects the conversion, whatever the destination's type. It is `U8` for all 8-bit integers, and
  /// `Unknown` if the values keep the accumulator's type.
  Element written = Element::Unknown;
  bool isScaled = false;
};

/// Takes the keyword of a mode. Traps if the manual does not specify its arithmetic.
Quantization parseQuantization(const Instruction &op, std::string_view mode);

/// The scale or slope of each column: a table in the scaling buffer, or else one word for all. The low half of a word
/// is an f32.
struct ColumnParameter {
  std::optional<Pointer> table;
  uint64_t word = 0;
};

/// An op with a unit flag also needs `orderPipes(Pipe::M, Pipe::FIX)` as it is issued.
struct Writeback {
  enum class Activation { None, Relu, LeakyRelu };
  enum class Saturation { Off, On, PreserveNaN };
  /// nz2nd, nz2dn and nz2nz.
  enum class Layout { RowMajor, ColumnMajor, Fractal };
  /// How a write to UB is divided between the two vector cores.
  enum class Split { None, Rows, Columns };

  Pointer source, destination;
  /// The element types of the pointers.
  Element sourceElement = Element::Unknown, destinationElement = Element::Unknown;
  int64_t m = 0, n = 0;
  /// In rows of the accumulator, and in written elements.
  int64_t sourceStride = 0, destinationStride = 0;
  /// Loop 0: the step between the rows that are read. 0 is the same as 1.
  int64_t rowStep = 1;
  /// Loop 3. The strides are in blocks of the source, and in written elements.
  int64_t repeats = 1, repeatSourceStride = 0, repeatDestinationStride = 0;

  Quantization quantization;
  ColumnParameter scale;
  Activation activation = Activation::None;
  ColumnParameter slope;
  /// The upper limit of the values.
  std::optional<double> clip;
  /// The control register applies where these two are absent.
  std::optional<Saturation> saturation;
  std::optional<AtomicMode> atomic;

  Layout layout = Layout::RowMajor;
  /// Whether the strips of the fractal layout are one block wide, rather than sixteen elements.
  bool splitsChannels = false;
  Split split = Split::None;
  /// The vector core whose UB is written, unless the write is split.
  int64_t subblock = 0;
};

void execute(Context &context, const Writeback &writeback);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_WRITEBACK_H
