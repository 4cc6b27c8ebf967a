#include "Table.h"

namespace vpto::sim {

void addLoadOps(OpTable &table) {}

} // namespace vpto::sim
