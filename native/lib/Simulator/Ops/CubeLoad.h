// Loads of matrix operands, scales and biases for the cube unit.

#ifndef VPTO_LIB_SIMULATOR_OPS_CUBELOAD_H
#define VPTO_LIB_SIMULATOR_OPS_CUBELOAD_H

#include "Dma.h"

namespace vpto::sim {

/// Copies matrices from GM to L1, into the fractal layout.
struct MatrixLoad {
  Pointer source, destination;
  int elementSize = 1;
  /// True for dn2nz, and false for nd2nz.
  bool isColumnMajor = false;
  int64_t count = 1, rows = 0, columns = 0;
  /// In bytes: from one row of the source to the next (or column, if it is column-major), and from one matrix.
  int64_t sourcePitch = 0, sourceMatrixStride = 0;
  /// In blocks of the destination: from one row, one column strip and one matrix to the next (loops 2, 3 and 4).
  int64_t rowStride = 0, stripStride = 0, matrixStride = 0;
  /// Small C0 mode, which packs rows of up to four elements.
  bool packsRows = false;
};

/// What a load from L1 to L0 encodes, in fractals or in blocks of scales, in the order of the instruction's operands.
struct Rectangle {
  int64_t top, left, height, width, sourceStride, destinationStride;
};

/// Copies fractals from L1 to LEFT or RIGHT.
struct FractalLoad {
  Pointer source, destination;
  Rectangle rectangle;
  /// Only its size matters, and whether it is a pair.
  Element element;
  bool transposes;
};

/// Copies MX scales from L1.
struct ScaleLoad {
  Pointer source;
  /// Into the buffer of scales; see `getScalesOfMatrix`.
  Pointer destination;
  Rectangle rectangle;
};

/// Returns where the MX scales of a matrix in LEFT or RIGHT start.
Pointer getScalesOfMatrix(Context &context, Pointer matrix);

/// Copies bursts of blocks from L1 to the bias table, and converts them if the element types differ.
struct BiasLoad {
  Pointer source, destination;
  GappedBursts bursts;
  Element sourceElement, destinationElement;
};

/// A load of the scaling buffer is a gapped `Copy` in this unit.
constexpr int64_t scalingUnitBytes = 64;

void execute(Context &context, const MatrixLoad &load);
void execute(Context &context, const FractalLoad &load);
void execute(Context &context, const ScaleLoad &load);
void execute(Context &context, const BiasLoad &load);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_CUBELOAD_H
