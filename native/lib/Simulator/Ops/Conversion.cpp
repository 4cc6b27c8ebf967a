#include "Table.h"

namespace vpto::sim {

void addConversionOps(OpTable &table) {}

} // namespace vpto::sim
