# What the build needs to know of this processor.
set(FULCRUM_DISASSEMBLER Zydis)
# Debian's is only shared, and needs nothing new of libc.
set(FULCRUM_PORTABLE_DISASSEMBLER libZydis.so)
# Probes save only the vector registers' lower parts, which is enough without AVX.
set(FULCRUM_RUNTIME_OPTIONS -mno-avx)
