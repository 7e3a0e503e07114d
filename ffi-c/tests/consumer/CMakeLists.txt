cmake_minimum_required(VERSION 4.4)
project(count C)
set(CMAKE_C_STANDARD 23)

find_package(dlock ${WANTED} REQUIRED)

add_executable(count_shared count.c)
target_link_libraries(count_shared dlock::dlock)
add_executable(count_static count.c)
target_link_libraries(count_static dlock::static)
