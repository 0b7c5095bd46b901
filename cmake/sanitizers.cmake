if(VITRAIL_SANITIZE)
  add_compile_options(-fsanitize=${VITRAIL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  # This check reads a signature in front of each function that is called, and generated kernels have none.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${VITRAIL_SANITIZE})
endif()
