// Every op, for the Python bindings. C++ is generated one family at a time.

include "vpto/Dialect/Ops/Arithmetic.td"
include "vpto/Dialect/Ops/Buffer.td"
include "vpto/Dialect/Ops/Cube.td"
include "vpto/Dialect/Ops/Dma.td"
include "vpto/Dialect/Ops/Lane.td"
include "vpto/Dialect/Ops/LoadStore.td"
include "vpto/Dialect/Ops/Predicate.td"
include "vpto/Dialect/Ops/Scope.td"
include "vpto/Dialect/Ops/Sync.td"
include "vpto/Dialect/Ops/System.td"
