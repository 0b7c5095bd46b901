find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(vitrail_tests ${test_sources})
target_include_directories(vitrail_tests PRIVATE .)
target_link_libraries(vitrail_tests PRIVATE vitrail_core GTest::gmock GTest::gtest_main)
