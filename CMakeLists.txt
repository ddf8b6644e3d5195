cmake_minimum_required(VERSION 3.22)
project(trc VERSION 0.1.0 LANGUAGES C
	DESCRIPTION "A Linux profiler with compiled BPF filters and small traces")

include(CTest)
include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

option(TRC_WERROR "Make the compiler's warnings errors" OFF)
set(TRC_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE TRC_VERSION="${PROJECT_VERSION}")
# Records are read in place through the structures that describe them.
add_compile_options(-fno-strict-aliasing)
add_link_options(-Wl,--as-needed)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR})
if(TRC_SANITIZE)
	add_compile_options(-fsanitize=${TRC_SANITIZE} -fno-sanitize-recover=all
		-fno-omit-frame-pointer)
	add_link_options(-fsanitize=${TRC_SANITIZE})
endif()

set(TRC_WARNINGS -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
	$<$<BOOL:${TRC_WERROR}>:-Werror>)

# Makes the C files of the calling directory into the library `name`. Each part of the tree links
# only the parts below it, and so do its unit tests.
function(trc_part name)
	file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
	list(FILTER sources EXCLUDE REGEX "(\\.bpf|/main)\\.c$")
	add_library(${name} STATIC ${sources} ${ARGN})
	set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${TRC_WARNINGS}")
endfunction()

# Links `target` to libraries that pkg-config knows.
function(trc_use target)
	foreach(package ${ARGN})
		pkg_check_modules(${package} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${package})
		target_link_libraries(${target} PUBLIC PkgConfig::${package})
	endforeach()
endfunction()

add_subdirectory(lib)
add_subdirectory(filter)
add_subdirectory(format)
add_subdirectory(bpf)
add_subdirectory(cmd)
add_subdirectory(man)
include(cmd/package.cmake)
if(BUILD_TESTING)
	add_subdirectory(tests)
endif()
