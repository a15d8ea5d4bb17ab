// What the tests need to know of the processor that they are built for.
#pragma once

namespace fulcrum::testing {

#ifdef __aarch64__
constexpr const char* processor_name = "aarch64";
constexpr const char* loader_path = "/lib/ld-linux-aarch64.so.1";
// Compilers' options: for landing marks and signed return addresses, and for code of less usual kinds.
constexpr const char* guarded_code = "-mbranch-protection=standard";
constexpr const char* unguarded_code = "-mbranch-protection=none";
constexpr const char* other_gprof = "-fno-omit-frame-pointer";
constexpr const char* other_model = "-mcmodel=tiny";
constexpr const char* other_clang_code = "-moutline";
// One that keeps an imported function's address in a register, and how objdump shows the call.
constexpr const char* hoisting_compiler = "gcc";
constexpr const char* call_through_register = "blr\tx";
// Whether a tick can tell which file a system call was on.
constexpr bool calls_keep_first_argument = false;
inline bool has_wide_vectors() { return false; }
#else
constexpr const char* processor_name = "x86_64";
constexpr const char* loader_path = "/lib64/ld-linux-x86-64.so.2";
constexpr const char* guarded_code = "-fcf-protection";
constexpr const char* unguarded_code = "-fcf-protection=none";
constexpr const char* other_gprof = "-mfentry";
constexpr const char* other_model = "-mcmodel=large";
constexpr const char* other_clang_code = "-mcmodel=medium";
constexpr const char* hoisting_compiler = "clang";
constexpr const char* call_through_register = "call   *%r";
constexpr bool calls_keep_first_argument = true;
inline bool has_wide_vectors() { return __builtin_cpu_supports("avx2"); }
#endif

}  // namespace fulcrum::testing
