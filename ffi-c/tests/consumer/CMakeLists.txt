cmake_minimum_required(VERSION 3.13)
project(count C)

find_package(dlock ${WANTED} REQUIRED)

add_executable(count_shared count.c)
target_link_libraries(count_shared dlock::dlock)
add_executable(count_static count.c)
target_link_libraries(count_static dlock::static)
