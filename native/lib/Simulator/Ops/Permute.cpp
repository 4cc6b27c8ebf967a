#include "Table.h"

namespace vpto::sim {

void addPermuteOps(OpTable &table) {}

} // namespace vpto::sim
