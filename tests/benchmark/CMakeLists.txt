# run.sh builds its own copy. This target only puts the source before the compiler's warnings and the linters.
add_executable(benchmark_turns turns.c)
target_link_libraries(benchmark_turns PRIVATE stile_test_flags)
