# What is installed besides the program and its manual, and the Debian package that cpack makes.

# Puts the words that both shells share between `first_line` and the shell's own script.
function(trc_completion shell first_line destination)
	set(sources ${CMAKE_CURRENT_LIST_DIR}/completion/words.sh
		${CMAKE_CURRENT_LIST_DIR}/completion/trc.${shell})
	set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
	get_filename_component(name ${destination} NAME)
	get_filename_component(directory ${destination} DIRECTORY)
	set(script ${PROJECT_BINARY_DIR}/completion/${name})
	file(WRITE ${script} "${first_line}\n")
	foreach(source ${sources})
		file(READ ${source} text)
		file(APPEND ${script} "${text}")
	endforeach()
	install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${directory})
endfunction()

trc_completion(bash "# bash's completion for trc" bash-completion/completions/trc)
trc_completion(zsh "#compdef trc" zsh/site-functions/_trc)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The trc project")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/package_layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
	"trc samples perf events through filters that run in the kernel, and writes
a compressed trace that accounts for every dropped sample. It symbolizes and
sums the trace offline, on any machine.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps does not see the libraries that trc opens as it runs.
file(REAL_PATH ${LIBZIP} libzip_file)
string(REGEX REPLACE ".*libzip\\.so\\.([0-9]+).*" "libzip\\1" libzip_package ${libzip_file})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libdebuginfod1, ${libzip_package}")
include(CPack)
