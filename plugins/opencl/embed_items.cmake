# Writes OUTPUT, which defines SourceOf (see module.h) for the files ITEMS. They are preprocessed
# here, so that the module needs no files when it runs.
set(branches "")
foreach(item ${ITEMS})
  execute_process(COMMAND ${COMPILER} -E -P -w -x c -undef -D__OPENCL_VERSION__=120 -I${ROOT} ${item}
    OUTPUT_VARIABLE source COMMAND_ERROR_IS_FATAL ANY)
  get_filename_component(name ${item} NAME)
  string(APPEND branches "  if (file.ends_with(\"/${name}\")) return R\"opencl(${source})opencl\";\n")
endforeach()
file(WRITE ${OUTPUT} "#include <string_view>
namespace skiff::opencl {
const char* SourceOf(std::string_view file) {
${branches}  return \"\";
}
}
")
