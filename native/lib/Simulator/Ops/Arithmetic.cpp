#include "Table.h"

namespace vpto::sim {

void addArithmeticOps(OpTable &table) {}

} // namespace vpto::sim
