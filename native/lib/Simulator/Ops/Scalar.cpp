#include "Table.h"

namespace vpto::sim {

void addScalarOps(OpTable &table) {}

} // namespace vpto::sim
