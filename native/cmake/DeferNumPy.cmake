# vpto_defer_numpy(PARENT)
#
# MLIR's ir.py imports NumPy for four attribute builders that we never call, and that would be a third of our start-up.
# This gives the source group PARENT a copy in which the builders import it when called.
function(vpto_defer_numpy parent)
  get_target_property(sources MLIRPythonSources.Core.Python INTERFACE_SOURCES)
  set(original ${sources})
  list(FILTER original INCLUDE REGEX "/ir\\.py$")
  list(REMOVE_ITEM sources ${original})
  set_target_properties(MLIRPythonSources.Core.Python PROPERTIES INTERFACE_SOURCES "${sources}")

  file(READ "${original}" text)
  string(REPLACE "    import numpy as np\n" "" text "${text}")
  string(REPLACE "np.array(" "__import__('numpy').array(" text "${text}")
  string(REPLACE "dtype=np." "dtype=__import__('numpy')." text "${text}")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/changed")
  file(WRITE "${folder}/ir.py.new" "#  Changed for vpto_native: NumPy is imported on first use.\n${text}")
  file(COPY_FILE "${folder}/ir.py.new" "${folder}/ir.py" ONLY_IF_DIFFERENT)
  declare_mlir_python_sources(${parent}.ir ADD_TO_PARENT ${parent} ROOT_DIR "${folder}" SOURCES ir.py)
endfunction()
