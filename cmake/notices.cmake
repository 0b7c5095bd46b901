# A wheel redistributes the code of these Debian packages, so it carries their copyright notices.
foreach(package llvm-${LLVM_VERSION_MAJOR}-dev libcli11-dev libeigen3-dev libfmt-dev libhwloc-dev
                libprotozero-dev libtomlplusplus-dev libudev1 libxxhash-dev libzstd-dev nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION notices RENAME ${package}.txt OPTIONAL)
endforeach()
