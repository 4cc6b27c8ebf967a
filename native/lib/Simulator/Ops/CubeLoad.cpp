#include "Table.h"

namespace vpto::sim {

void addCubeLoadOps(OpTable &table) {}

} // namespace vpto::sim
