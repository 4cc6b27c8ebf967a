#include "Table.h"

namespace vpto::sim {

void addMatmulOps(OpTable &table) {}

} // namespace vpto::sim
