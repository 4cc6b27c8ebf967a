#ifndef VPTO_DIALECT_OPS_DMA_H
#define VPTO_DIALECT_OPS_DMA_H

#include "vpto/Dialect/Interfaces.h"

#define GET_OP_CLASSES
#include "vpto/Dialect/Ops/Dma.h.inc"

#endif // VPTO_DIALECT_OPS_DMA_H
