trc_part(trc_lib)
trc_use(trc_lib jansson libbpf libdeflate libdw libelf liblzma libpcre2-8 libtraceevent libtracefs libxxhash libzstd
	zlib)
target_link_libraries(trc_lib PUBLIC iberty unistring m Threads::Threads ${CMAKE_DL_LIBS})
# libunwind also exports _Unwind_*; libgcc_s comes first so that its own are the ones used.
target_link_libraries(trc_lib PUBLIC gcc_s)
trc_use(trc_lib libunwind-generic)
