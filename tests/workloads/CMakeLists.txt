# Programs whose right answer is known. NAME.c is built as NAME, without frame pointers, and as
# NAME-fp, with them. A test that needs other flags compiles the source itself.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
	get_filename_component(name ${source} NAME_WE)
	foreach(variant ${name} ${name}-fp)
		add_executable(workload-${variant} ${source})
		add_dependencies(unit-tests workload-${variant})
		set_target_properties(workload-${variant} PROPERTIES OUTPUT_NAME ${variant})
		target_compile_options(workload-${variant} PRIVATE -O2 -g -fno-optimize-sibling-calls)
		target_link_libraries(workload-${variant} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
	endforeach()
	target_compile_options(workload-${name} PRIVATE -fomit-frame-pointer)
	target_compile_options(workload-${name}-fp PRIVATE -fno-omit-frame-pointer
		-mno-omit-leaf-frame-pointer)
endforeach()
