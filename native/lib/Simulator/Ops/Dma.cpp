#include "Table.h"

namespace vpto::sim {

void addDmaOps(OpTable &table) {}

} // namespace vpto::sim
