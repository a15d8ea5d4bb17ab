// Machine code of the shapes that defeat patching. Each function is called 10 times, and the results are printed.
#include <sys/auxv.h>

#include <cstdio>
#include <initializer_list>

#define FUNCTION(name, code)                                                                                 \
    extern "C" long name(long);                                                                              \
    asm(".text; .type " #name ", %function; " #name ": .cfi_startproc\n" code "\n.cfi_endproc; .size " #name \
        ", . - " #name);

extern "C" {
long number = 1234;
}

#ifdef __aarch64__
#include "aarch64/awkward_shapes.inc"
#else
#include "x86_64/awkward_shapes.inc"
#endif

int main() {
    for (const auto function : {relative_operand, loops_to_entry, branches_into_prologue, bare_return,
                                return_only_by_branch, calls_at_once, returns_right_after_call, conditional_tail_call,
                                landing_mark, uses_red_zone, jump_table, with_cold_part, trusts_its_callee, holds_data,
                                computes_its_jump, biased_base, has_unknown_table, restartable, OWN_SHAPES last}) {
        for (long i = 0; i < 10; ++i) std::printf("%ld ", function(i));
        std::puts("");
    }
    has_no_room(0);
    // Enough calls to take a probe's slow path, and to have the probes taken out.
    unsigned long sum = 0;
    for (long i = 0; i < 100'000; ++i) sum = sum * 3 + trusts_its_callee(i % 10);
    std::printf("%lu\n", sum);
}
