# The two archives unpack into one folder.
if(NOT CPACK_GENERATOR STREQUAL DEB)
    set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
