#include "Table.h"

namespace vpto::sim {

void addReductionOps(OpTable &table) {}

} // namespace vpto::sim
