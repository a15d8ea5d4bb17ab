# What the build needs to know of this processor.
set(FULCRUM_DISASSEMBLER capstone)
set(FULCRUM_PORTABLE_DISASSEMBLER libcapstone.a)
set(FULCRUM_RUNTIME_OPTIONS "")
# So that a recording gives the same report as on x86-64. The last silences a note about a change in GCC 10.
add_compile_options(-fsigned-char -ffp-contract=off -Wno-psabi)
