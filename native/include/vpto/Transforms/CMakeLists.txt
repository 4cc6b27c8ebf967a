vpto_tablegen(Passes.td Passes.h.inc pass-decls)
add_public_tablegen_target(VptoPassesGenerated)
add_dependencies(VptoGenerated VptoPassesGenerated)
