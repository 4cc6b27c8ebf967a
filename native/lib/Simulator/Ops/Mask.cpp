#include "Table.h"

namespace vpto::sim {

void addMaskOps(OpTable &table) {}

} // namespace vpto::sim
