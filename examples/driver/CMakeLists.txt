# Part of Vitrail's build, since the simulation is inside its library. A real chip's driver needs the header alone.
add_library(reference_driver MODULE reference_driver.cpp)
target_link_libraries(reference_driver PRIVATE vitrail_shared)
set_target_properties(reference_driver PROPERTIES CXX_VISIBILITY_PRESET hidden)
# The hardware file looks for the library beside itself.
configure_file(reference.toml reference.toml COPYONLY)
