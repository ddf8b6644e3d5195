trc_part(trc_format ../lib/base/base.h)
target_link_libraries(trc_format PUBLIC trc_lib)
