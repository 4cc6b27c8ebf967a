#include "Types.h"

#include "vpto/Bridge.h"

#include "mlir/Bindings/Python/IRCore.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace mlir::python::MLIR_BINDINGS_PYTHON_DOMAIN;

namespace vpto {
namespace {

/// Indexed by `TypeKind`.
constexpr const char *classNames[] = {"VRegType",          "MaskType",    "AlignType", "PtrType",      "TensorViewType",
                                      "PartitionViewType", "TileBufType", "HiF8Type",  "F4E1M2x2Type", "F4E2M1x2Type"};

template <TypeKind kind>
struct PyDialectType : PyConcreteType<PyDialectType<kind>> {
  using Base = PyConcreteType<PyDialectType>;
  using Base::Base;

  static MlirTypeID getId() { return getTypeId(kind); }
  static bool isaFunction(MlirType type) { return mlirTypeIDEqual(mlirTypeGetTypeID(type), getId()); }
  static constexpr typename Base::GetTypeIDFunctionTy getTypeIdFunction = getId;
  static constexpr const char *pyClassName = classNames[static_cast<size_t>(kind)];

  static constexpr bool isView = kind == TypeKind::TensorView || kind == TypeKind::PartitionView;

  static PyDialectType get(PyMlirContextRef context, const TypeFields &fields) {
    PyMlirContext::ErrorCapture errors(context);
    MlirType type = getType(context->get(), kind, fields);
    if (mlirTypeIsNull(type))
      throw MLIRError("Invalid type", errors.take());
    return PyDialectType(context, type);
  }

  static void bindConstructor(typename Base::ClassTy &type) {
    if constexpr (kind == TypeKind::VReg)
      type.def_static(
          "get",
          [](int64_t lanes, PyType &element) {
            TypeFields fields{element};
            fields.lanes = lanes;
            return get(element.getContext(), fields);
          },
          "lanes"_a, "element_type"_a);
    else if constexpr (kind == TypeKind::Mask)
      type.def_static(
          "get",
          [](uint32_t laneBits, PyMlirContext &context) {
            TypeFields fields;
            fields.laneBits = laneBits;
            return get(context.getRef(), fields);
          },
          "lane_bits"_a, "context"_a);
    else if constexpr (kind == TypeKind::Ptr)
      type.def_static(
          "get",
          [](PyType &element, uint32_t space) {
            TypeFields fields{element};
            fields.space = space;
            return get(element.getContext(), fields);
          },
          "element_type"_a, "space"_a);
    else if constexpr (isView)
      type.def_static(
          "get",
          [](const TypeFields::Shape &shape, PyType &element) { return get(element.getContext(), {element, shape}); },
          "shape"_a, "element_type"_a);
    else if constexpr (kind == TypeKind::TileBuf)
      type.def_static(
          "get",
          [](const TypeFields::Shape &shape, PyType &element, const TypeFields::Shape &validShape, uint32_t space,
             uint32_t blockLayout, uint32_t boxLayout, int64_t fractalBytes, uint32_t pad, uint32_t compact) {
            return get(element.getContext(),
                       {element, shape, validShape, 0, 0, fractalBytes, space, blockLayout, boxLayout, pad, compact});
          },
          "shape"_a, "element_type"_a, "valid_shape"_a, "space"_a, "block_layout"_a, "box_layout"_a, "fractal_bytes"_a,
          "pad"_a, "compact"_a);
    else
      type.def_static("get", [](PyMlirContext &context) { return get(context.getRef(), {}); }, "context"_a);
  }

  static void bindDerived(typename Base::ClassTy &type) {
    bindConstructor(type);
    auto field = [&](const char *name, auto member) {
      type.def_prop_ro(name, [member](PyDialectType &self) { return getFields(self).*member; });
    };
    if constexpr (isView || kind == TypeKind::VReg || kind == TypeKind::Ptr || kind == TypeKind::TileBuf)
      type.def_prop_ro("element_type", [](PyDialectType &self) {
        return PyType(self.getContext(), getFields(self).elementType).maybeDownCast();
      });
    if constexpr (kind == TypeKind::VReg)
      field("lanes", &TypeFields::lanes);
    if constexpr (kind == TypeKind::Mask)
      field("lane_bits", &TypeFields::laneBits);
    if constexpr (kind == TypeKind::Ptr || kind == TypeKind::TileBuf)
      field("space", &TypeFields::space);
    if constexpr (isView || kind == TypeKind::TileBuf)
      field("shape", &TypeFields::shape);
    if constexpr (kind == TypeKind::TileBuf) {
      field("valid_shape", &TypeFields::validShape);
      field("block_layout", &TypeFields::blockLayout);
      field("box_layout", &TypeFields::boxLayout);
      field("fractal_bytes", &TypeFields::fractalBytes);
      field("pad", &TypeFields::pad);
      field("compact", &TypeFields::compact);
    }
  }
};

template <size_t... kinds>
void bindEach(nb::module_ &m, std::index_sequence<kinds...>) {
  (PyDialectType<static_cast<TypeKind>(kinds)>::bind(m), ...);
}

} // namespace

void bindTypes(nb::module_ &m) {
  bindEach(m, std::make_index_sequence<std::size(classNames)>());
  m.def(
      "enum_attr",
      [](const std::string &mnemonic, const std::string &keyword, PyMlirContext &context) {
        MlirAttribute attribute = getEnumAttr(context.get(), mnemonic, keyword);
        if (mlirAttributeIsNull(attribute))
          throw nb::value_error(("the dialect has no attribute " + mnemonic + " with the case " + keyword).c_str());
        return PyAttribute(context.getRef(), attribute);
      },
      "mnemonic"_a, "keyword"_a, "context"_a);
}

} // namespace vpto
