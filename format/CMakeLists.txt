find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(OUTPUT pprof.pb-c.c pprof.pb-c.h
	COMMAND ${PROTOC_C} --c_out=. --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/export pprof.proto
	DEPENDS export/pprof.proto VERBATIM)

# The page's files become one, which html.c embeds.
file(GLOB page_files CONFIGURE_DEPENDS export/page/*)
set(page ${CMAKE_CURRENT_BINARY_DIR}/page.html)
add_custom_command(OUTPUT ${page}
	COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${CMAKE_CURRENT_SOURCE_DIR}/export/page/join.cmake
	DEPENDS ${page_files} VERBATIM)
set_source_files_properties(export/html.c PROPERTIES OBJECT_DEPENDS ${page}
	COMPILE_DEFINITIONS PAGE_FILE="${page}")

trc_part(trc_format pprof.pb-c.c)
target_link_libraries(trc_format PUBLIC trc_lib)

# Each shared library costs every command time at its start. So these two are static where they can
# be, and libzip is loaded when it is needed.
find_library(PROTOBUF_C NAMES libprotobuf-c.a protobuf-c REQUIRED)
find_library(RESOLV NAMES libresolv.a resolv REQUIRED)
target_link_libraries(trc_format PUBLIC ${PROTOBUF_C} ${RESOLV})

find_library(LIBZIP zip REQUIRED)
file(REAL_PATH ${LIBZIP} libzip_file)
string(REGEX MATCH "libzip\\.so\\.[0-9]+" libzip_soname ${libzip_file})
set_source_files_properties(export/zip.c PROPERTIES
	COMPILE_DEFINITIONS LIBZIP_SONAME="${libzip_soname}")
