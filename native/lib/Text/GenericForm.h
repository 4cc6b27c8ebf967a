// Edits of text where the generic form of an op differs between ptoas 0.49 and us. The custom forms agree.

#ifndef VPTO_LIB_TEXT_GENERICFORM_H
#define VPTO_LIB_TEXT_GENERICFORM_H

#include <string>

namespace mlir::pto {

void importGenericForm(std::string &text);
void exportGenericForm(std::string &text);

} // namespace mlir::pto

#endif // VPTO_LIB_TEXT_GENERICFORM_H
