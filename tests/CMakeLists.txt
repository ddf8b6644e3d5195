pkg_check_modules(cmocka REQUIRED QUIET IMPORTED_TARGET cmocka)

# unit/PART/NAME_test.c is a cmocka program. It links all of PART and only what PART may use, so
# a call against the direction of the tree fails to link.
add_custom_target(unit-tests)
foreach(part lib filter format bpf)
	file(GLOB tests CONFIGURE_DEPENDS unit/${part}/*_test.c)
	foreach(source ${tests})
		get_filename_component(name ${source} NAME_WE)
		add_executable(${name} ${source})
		target_compile_definitions(${name} PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
			WORKLOADS_DIR="${CMAKE_CURRENT_BINARY_DIR}/workloads")
		target_link_libraries(${name} PRIVATE -Wl,--whole-archive trc_${part}
			-Wl,--no-whole-archive trc_${part} PkgConfig::cmocka)
		add_dependencies(unit-tests ${name})
		add_test(NAME unit/${name} COMMAND ${name})
		set_tests_properties(unit/${name} PROPERTIES LABELS unit TIMEOUT 300)
	endforeach()
endforeach()

if(TARGET unwind_test)
	trc_use(unwind_test libunwind-ptrace libunwind-generic)
endif()

add_subdirectory(workloads)
add_subdirectory(bench)
add_subdirectory(fuzz)

file(GLOB scenarios CONFIGURE_DEPENDS cli/*.bats)
foreach(scenario ${scenarios})
	get_filename_component(name ${scenario} NAME_WE)
	add_test(NAME cli/${name} COMMAND bats --print-output-on-failure ${scenario})
	set_tests_properties(cli/${name} PROPERTIES LABELS cli TIMEOUT 600
		ENVIRONMENT TRC_BUILD=${PROJECT_BINARY_DIR})
endforeach()
