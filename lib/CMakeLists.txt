trc_part(trc_lib)
trc_use(trc_lib jansson libbpf libdeflate libdw libelf liblzma libpcre2-8 libtraceevent libtracefs libxxhash libzstd
	zlib)
target_link_libraries(trc_lib PUBLIC iberty unistring m Threads::Threads ${CMAKE_DL_LIBS})
