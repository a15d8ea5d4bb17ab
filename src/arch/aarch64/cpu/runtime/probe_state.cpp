#include <sys/auxv.h>

#include <cerrno>

#include "cpu/runtime/probes.h"
#include "runtime/plugins/dynamic_tables.h"
#include "wire/trace/plan.h"

namespace fulcrum::runtime {

// Bit 0 for SVE, and bit 1 for SME.
[[gnu::used]] uint8_t vector_extensions asm("fulcrum_vector_extensions") = 0;

namespace {

static_assert(sizeof(wire::Plan) == 128, "probes.S has this number");

const uint64_t* pointer_guard = nullptr;

}  // namespace

void prepare_probes() {
    constexpr uint64_t has_sme = 1 << 23;
    if (pointer_guard != nullptr) return;
    const int error = errno;
    vector_extensions =
        ((getauxval(AT_HWCAP) & HWCAP_SVE) != 0 ? 1 : 0) | ((getauxval(AT_HWCAP2) & has_sme) != 0 ? 2 : 0);
    errno = error;
    for (const link_map* object = _r_debug.r_map; object != nullptr && pointer_guard == nullptr;
         object = object->l_next)
        pointer_guard = static_cast<const uint64_t*>(DynamicTables(*object).address_of("__pointer_chk_guard"));
}

// glibc hides it with the loader's pointer guard (PTR_MANGLE in sysdeps/unix/sysv/linux/aarch64).
uint64_t stack_pointer_of(const __jmp_buf_tag& landing) {
    constexpr size_t saved_stack = 13;
    return pointer_guard != nullptr ? landing.__jmpbuf[saved_stack] ^ *pointer_guard : 0;
}

}  // namespace fulcrum::runtime
