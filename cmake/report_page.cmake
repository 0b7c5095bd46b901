# Joins the page of `vitrail explain --html` into one string in the library. Each script may use those before it.
set(page_folder ${PROJECT_SOURCE_DIR}/src/report/page)
set(page_script "")
foreach(name elements program graph group roofline timeline main)
  file(READ ${page_folder}/${name}.js script)
  string(APPEND page_script "${script}\n")
endforeach()
file(READ ${page_folder}/page.css page_style)
file(READ ${page_folder}/page.html page)
string(CONFIGURE "${page}" page @ONLY)

file(GLOB page_files ${page_folder}/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(report_page_source ${CMAKE_BINARY_DIR}/report_page.cpp)
file(CONFIGURE OUTPUT ${report_page_source} @ONLY CONTENT [[
#include "report/explain_page.h"
std::string_view vitrail::explain_page_template() { return R"page(@page@)page"; }
]])
