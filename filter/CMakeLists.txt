find_package(BISON 3.6 REQUIRED)
find_package(FLEX REQUIRED)
bison_target(grammar grammar.y ${CMAKE_CURRENT_BINARY_DIR}/grammar.c COMPILE_FLAGS -Wall)
flex_target(lexer lexer.l ${CMAKE_CURRENT_BINARY_DIR}/lexer.c)
add_flex_bison_dependency(lexer grammar)

trc_part(trc_filter ${BISON_grammar_OUTPUTS} ${FLEX_lexer_OUTPUTS})
trc_use(trc_filter libbpf)
target_link_libraries(trc_filter PUBLIC trc_lib)
