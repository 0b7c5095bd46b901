find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/python/[^/]*$")
add_executable(vitrail_tests ${test_sources})
target_include_directories(vitrail_tests PRIVATE .)
target_link_libraries(vitrail_tests PRIVATE vitrail_core GTest::gmock GTest::gtest_main)
gtest_discover_tests(vitrail_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 600)

if(VITRAIL_PYTHON)
  add_subdirectory(python)
endif()
