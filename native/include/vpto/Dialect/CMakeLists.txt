# Runs mlir-tblgen on FILE once for each pair of an output and a generator.
function(vpto_tablegen file)
  set(LLVM_TARGET_DEFINITIONS ${file})
  while(ARGN)
    list(POP_FRONT ARGN output generator)
    mlir_tablegen(${output} -gen-${generator})
  endwhile()
  set(TABLEGEN_OUTPUT ${TABLEGEN_OUTPUT} PARENT_SCOPE)
endfunction()

vpto_tablegen(Dialect.td Dialect.h.inc dialect-decls Dialect.cpp.inc dialect-defs)
vpto_tablegen(Attributes.td Enums.h.inc enum-decls Enums.cpp.inc enum-defs)
vpto_tablegen(Attributes.td Attributes.h.inc attrdef-decls Attributes.cpp.inc attrdef-defs)
vpto_tablegen(Types.td Types.h.inc typedef-decls Types.cpp.inc typedef-defs)
vpto_tablegen(Interfaces.td Interfaces.h.inc op-interface-decls Interfaces.cpp.inc op-interface-defs)

foreach(family IN LISTS VPTO_OP_FAMILIES)
  configure_file(Ops/Family.h.in Ops/${family}.h @ONLY)
  vpto_tablegen(Ops/${family}.td Ops/${family}.h.inc op-decls Ops/${family}.cpp.inc op-defs)
endforeach()

add_public_tablegen_target(VptoDialectGenerated)
add_dependencies(VptoGenerated VptoDialectGenerated)
