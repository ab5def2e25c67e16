find_package(GIF 5.2 REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG 1.6 REQUIRED)

eagerd_library(eagerd_codecs DEPS eagerd_core)
target_link_libraries(eagerd_codecs PRIVATE GIF::GIF JPEG::JPEG PNG::PNG)
