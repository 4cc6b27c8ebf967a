#include "Types.h"

#include "vpto/Bridge.h"

#include "mlir/Bindings/Python/IRCore.h"

using namespace mlir::python::MLIR_BINDINGS_PYTHON_DOMAIN;

namespace vpto {
namespace {

/// Indexed by `TypeKind`.
constexpr const char *classNames[] = {"VRegType",       "MaskType",          "AlignType",  "PtrType",
                                      "TensorViewType", "PartitionViewType", "TileBufType"};

template <TypeKind kind>
struct PyDialectType : PyConcreteType<PyDialectType<kind>> {
  using Base = PyConcreteType<PyDialectType>;
  using Base::Base;

  static MlirTypeID getId() { return getTypeId(kind); }
  static bool isaFunction(MlirType type) { return mlirTypeIDEqual(mlirTypeGetTypeID(type), getId()); }
  static constexpr typename Base::GetTypeIDFunctionTy getTypeIdFunction = getId;
  static constexpr const char *pyClassName = classNames[static_cast<size_t>(kind)];

  static void bindDerived(typename Base::ClassTy &type) {
    auto field = [&](const char *name, auto member) {
      type.def_prop_ro(name, [member](PyDialectType &self) { return getFields(self).*member; });
    };
    if constexpr (kind != TypeKind::Mask && kind != TypeKind::Align)
      type.def_prop_ro("element_type", [](PyDialectType &self) {
        return PyType(self.getContext(), getFields(self).elementType).maybeDownCast();
      });
    if constexpr (kind == TypeKind::VReg)
      field("lanes", &TypeFields::lanes);
    if constexpr (kind == TypeKind::Mask)
      field("lane_bits", &TypeFields::laneBits);
    if constexpr (kind == TypeKind::Ptr || kind == TypeKind::TileBuf)
      field("space", &TypeFields::space);
    if constexpr (kind == TypeKind::TensorView || kind == TypeKind::PartitionView || kind == TypeKind::TileBuf)
      field("shape", &TypeFields::shape);
    if constexpr (kind == TypeKind::TileBuf) {
      field("valid_shape", &TypeFields::validShape);
      field("block_layout", &TypeFields::blockLayout);
      field("box_layout", &TypeFields::boxLayout);
      field("fractal_bytes", &TypeFields::fractalBytes);
      field("pad", &TypeFields::pad);
    }
  }
};

template <size_t... kinds>
void bindEach(nanobind::module_ &m, std::index_sequence<kinds...>) {
  (PyDialectType<static_cast<TypeKind>(kinds)>::bind(m), ...);
}

} // namespace

void bindTypes(nanobind::module_ &m) { bindEach(m, std::make_index_sequence<std::size(classNames)>()); }

} // namespace vpto
