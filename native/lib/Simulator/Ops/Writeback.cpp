#include "Table.h"

namespace vpto::sim {

void addWritebackOps(OpTable &table) {}

} // namespace vpto::sim
