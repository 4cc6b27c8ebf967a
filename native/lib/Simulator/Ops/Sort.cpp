#include "Table.h"

namespace vpto::sim {

void addSortOps(OpTable &table) {}

} // namespace vpto::sim
