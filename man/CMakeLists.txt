find_program(LOWDOWN lowdown REQUIRED)

# NAME.SECTION.md becomes the man page NAME.SECTION.
file(GLOB sources CONFIGURE_DEPENDS *.[1-9].md)
foreach(source ${sources})
	get_filename_component(page ${source} NAME_WLE)
	string(REGEX MATCH "^(.*)\\.([1-9])$" matched ${page})
	add_custom_command(OUTPUT ${page}
		COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/render ${LOWDOWN} ${PROJECT_VERSION} ${source} ${page}
		DEPENDS ${source} render
		VERBATIM)
	list(APPEND pages ${page})
	install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}
		DESTINATION ${CMAKE_INSTALL_MANDIR}/man${CMAKE_MATCH_2})
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})
