#include "Table.h"

namespace vpto::sim {

void addStoreOps(OpTable &table) {}

} // namespace vpto::sim
