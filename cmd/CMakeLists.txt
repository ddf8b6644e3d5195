# The commands are a library so that the fuzzers can run them.
trc_part(trc_cmd)
target_link_libraries(trc_cmd PUBLIC trc_filter trc_format trc_bpf)

add_executable(trc main.c)
target_compile_options(trc PRIVATE ${TRC_WARNINGS})
target_link_libraries(trc PRIVATE trc_cmd)
set_target_properties(trc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS trc)
