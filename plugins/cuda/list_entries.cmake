# Writes OUTPUT, the module's one CUDA source. It instantiates EntryOf for exactly the items and
# dtypes that the host's OBJECTS leave undefined. So nobody keeps a list of them, and nvcc, which is
# slow, runs once and never sees the host's code.
execute_process(COMMAND ${NM} --undefined-only --demangle ${OBJECTS}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "void const\\* skiff::cuda::EntryOf<[^\n]*" entries "${symbols}")
list(REMOVE_DUPLICATES entries)
list(SORT entries)

set(source "#include \"plugins/cuda/entry.cuh\"\n")
foreach(header ${ITEMS})
  string(APPEND source "#include \"${header}\"\n")
endforeach()
foreach(entry ${entries})
  string(APPEND source "template ${entry};\n")
endforeach()
# This leaves the file alone if it is the same.
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "${source}" @ONLY)
