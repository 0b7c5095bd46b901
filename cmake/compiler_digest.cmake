# Cached plans are keyed by a digest of the sources that made them, so no build can load another's plan.
if(CMAKE_SCRIPT_MODE_FILE)
  set(digests "")
  foreach(source IN LISTS SOURCES)
    file(SHA256 ${source} digest)
    string(APPEND digests ${digest})
  endforeach()
  string(SHA256 digest "${digests}")
  file(WRITE ${OUTPUT} "#include \"support/digest.h\"\n"
       "std::string_view vitrail::compiler_sources_digest() { return \"${digest}\"; }\n")
  return()
endif()

file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS
     src/support/* src/graph/* src/machine/* src/ops/* src/runtime/* src/compiler/*)
set(compiler_digest_source ${CMAKE_BINARY_DIR}/compiler_digest.cpp)
add_custom_command(
  OUTPUT ${compiler_digest_source}
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${compiler_sources}" -DOUTPUT=${compiler_digest_source}
          -P ${CMAKE_CURRENT_LIST_FILE}
  DEPENDS ${compiler_sources}
  COMMENT "Digesting the compiler's sources"
  VERBATIM)
