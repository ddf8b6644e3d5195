# Programs that the sections of ./run use, each from one source file.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
	get_filename_component(name ${source} NAME_WE)
	add_executable(bench-${name} ${source})
	set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name})
	target_link_libraries(bench-${name} PRIVATE trc_filter trc_format trc_bpf)
endforeach()
