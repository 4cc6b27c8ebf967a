#include "Table.h"

namespace vpto::sim {

void addUnalignedOps(OpTable &table) {}

} // namespace vpto::sim
