# Writes page.html to OUTPUT with its style and scripts inside. html.c fills in the data.
cmake_minimum_required(VERSION 3.22)

file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css page_style)
foreach(name data costs tree dom style flame table timeline controls app)
	file(READ ${CMAKE_CURRENT_LIST_DIR}/${name}.js script)
	string(APPEND page_script "${script}")
endforeach()
set(page_data "@page_data@")
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${OUTPUT} "${page}")
