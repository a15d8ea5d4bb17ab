find_package(Threads REQUIRED)

# Built as people ordinarily build what they profile.
add_executable(log-digest log_digest.cpp)
target_compile_options(log-digest PRIVATE -O2 -g)
target_include_directories(log-digest PRIVATE ../include)
target_link_libraries(log-digest PRIVATE Threads::Threads)
set_target_properties(log-digest PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
