trc_part(trc_filter ../lib/base/base.h)
trc_use(trc_filter libbpf)
target_link_libraries(trc_filter PUBLIC trc_lib)
