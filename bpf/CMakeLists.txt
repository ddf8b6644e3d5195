find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin /sbin REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
	set(bpf_arch arm64)
else()
	set(bpf_arch x86)
endif()
list(TRANSFORM CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE system_dirs)

# NAME.bpf.c becomes "bpf/NAME.skel.h", which declares struct NAME_bpf.
file(GLOB programs CONFIGURE_DEPENDS *.bpf.c)
foreach(program ${programs})
	get_filename_component(name ${program} NAME_WE)
	set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
	add_custom_command(OUTPUT ${stem}.skel.h
		COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall -Wextra
			-Wno-unused-parameter $<$<BOOL:${TRC_WERROR}>:-Werror>
			-D__TARGET_ARCH_${bpf_arch} -I${PROJECT_SOURCE_DIR} ${system_dirs}
			-MD -MF ${stem}.d -MT ${stem}.skel.h -c ${program} -o ${stem}.full.o
		# Linking drops the DWARF and keeps the BTF.
		COMMAND ${BPFTOOL} gen object ${stem}.o ${stem}.full.o
		COMMAND ${BPFTOOL} gen skeleton ${stem}.o name ${name}_bpf > ${stem}.tmp
		COMMAND ${CMAKE_COMMAND} -E rename ${stem}.tmp ${stem}.skel.h
		DEPENDS ${program}
		DEPFILE ${stem}.d
		COMMAND_EXPAND_LISTS)
	list(APPEND skeletons ${stem}.skel.h)
endforeach()

trc_part(trc_bpf ${skeletons} ../lib/base/base.h)
trc_use(trc_bpf libbpf)
target_link_libraries(trc_bpf PUBLIC trc_lib)
