asm(".text; .p2align 2; .arch armv8-a+sve");
#define ENTER "stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8;"
#define LEAVE "ldp x29, x30, [sp], #16; .cfi_def_cfa_offset 0; .cfi_restore 29; .cfi_restore 30;"

FUNCTION(relative_operand,
         "adrp x1, number; ldr x2, [x1, :lo12:number]; add x2, x2, #3; str x2, [x1, :lo12:number]; add x0, x0, x2; ret")
FUNCTION(loops_to_entry, "1: add x0, x0, #1; tst x0, #7; b.ne 1b; ret")
FUNCTION(branches_into_prologue, "mov x1, #0; 1: add x1, x1, x0; lsr x0, x0, #1; cbnz x0, 1b; add x0, x1, #1000; ret")
FUNCTION(bare_return, "tbz x0, #0, 1f; add x0, x0, #1000; 1: ret")
FUNCTION(return_only_by_branch, "cbz x0, 1f; add x0, x0, #1000; ret; 1: ret")
FUNCTION(helper, "add x0, x0, #1000; ret")
FUNCTION(calls_at_once, ENTER "bl helper; lsl x0, x0, #3;" LEAVE "ret")
FUNCTION(returns_right_after_call, ENTER "adr x1, helper; blr x1;" LEAVE "ret")
FUNCTION(conditional_tail_call, "tbnz x0, #0, helper; add x0, x0, #7; ret")
FUNCTION(landing_mark, "hint #34; hint #25; .cfi_negate_ra_state; add x0, x0, #9; hint #29; .cfi_negate_ra_state; ret")
// There is none, but what lies on top of the stack must stay.
FUNCTION(uses_red_zone, "str x0, [sp, #-16]!; ldr x16, [sp], #16; add x17, x16, #1; b reads_red_zone")
FUNCTION(reads_red_zone, "madd x0, x16, x17, x0; ret")
FUNCTION(sets_flags, "mov x1, #0x7ffffffffffffffc; adds x0, x0, x1; ret")
FUNCTION(jump_table,
         "and w0, w0, #3; adrp x1, 5f; add x1, x1, :lo12:5f; ldrb w1, [x1, w0, uxtw]; adr x2, 1f;"
         "add x1, x2, w1, sxtb #2; br x1;"
         "1: add x0, x0, #1000; 2: add x0, x0, #1; 3: add x0, x0, #1; 4: add x0, x0, #1; ret;"
         ".section .rodata; 5: .byte 0, (2b - 1b) / 4, (3b - 1b) / 4, (4b - 1b) / 4, 127; .text")
// As for `array[i - 3]`, this takes an address inside the table before it.
FUNCTION(biased_base, "adrp x0, 5b + 1; add x0, x0, :lo12:5b + 1; ldrb w0, [x0]; ret")
FUNCTION(with_cold_part,
         ENTER "tbnz x0, #0, with_cold_part.cold; add x0, x0, #1000; back_from_cold:" LEAVE "ret")
asm(".type with_cold_part.cold, %function; with_cold_part.cold: .cfi_startproc\n"
    ".cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8; tbz x0, #1, back_from_cold; add x0, x0, #2000;" LEAVE
    "ret; .cfi_endproc; .size with_cold_part.cold, . - with_cold_part.cold");

// It counts on `sets_flags` keeping every scratch register, the long vectors if there are any, and on its flags.
extern "C" {
long has_long_vectors = static_cast<long>(getauxval(AT_HWCAP) & HWCAP_SVE);
}
FUNCTION(trusts_its_callee,
         ENTER ".irp r, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18; add x\\r, x0, #\\r; .endr;"
         "dup v31.2d, x2; dup v0.2d, x3; adrp x1, has_long_vectors; ldr x1, [x1, :lo12:has_long_vectors]; cbz x1, 1f;"
         "index z30.d, x4, #3; whilelt p7.d, xzr, x5;"
         "1: bl sets_flags; mrs x0, nzcv;"
         ".irp r, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18; add x0, x\\r, x0, lsl #1; .endr;"
         "add v0.2d, v0.2d, v31.2d; mov x1, v0.d[1]; add x0, x0, x1;"
         "adrp x1, has_long_vectors; ldr x1, [x1, :lo12:has_long_vectors]; cbz x1, 2f;"
         "uaddv d0, p7, z30.d; fmov x1, d0; add x0, x0, x1; 2:" LEAVE "ret")

// A probe between the two would keep the store from ever succeeding.
FUNCTION(exclusive_pair,
         "adrp x1, number; add x1, x1, :lo12:number; 1: ldaxr x2, [x1]; tbz x2, #0, 2f; add x2, x2, x0;"
         "2: add x2, x2, #1; stlxr w3, x2, [x1]; cbnz w3, 1b; mov x0, x2; ret")
FUNCTION(loads_literals, "ldrsw x1, 1f; ldr x2, 1f; add x0, x1, x2; ret")
asm(".p2align 3; 1: .quad 0x1234567887654321");
FUNCTION(calls_through_link, ENTER "adr x30, last; blr x30;" LEAVE "ret")
// As a linker works around an erratum.
FUNCTION(has_veneer, ENTER "adrp x1, number; b veneer; back_from_veneer: add x0, x0, x1; bl last;" LEAVE "ret")
FUNCTION(veneer, "ldr x1, [x1, :lo12:number]; b back_from_veneer")
#define OWN_SHAPES has_veneer, exclusive_pair, loads_literals, calls_through_link,

// These cannot be patched safely.
FUNCTION(holds_data, "adr x1, 1f; ldr w1, [x1]; add x0, x0, x1; ret; 1: ret")
FUNCTION(computes_its_jump,
         "and x0, x0, #1; adr x2, 1f; add x2, x2, x0, lsl #2; br x2; 1: add x0, x0, #1; add x0, x0, #1; ret")
FUNCTION(has_unknown_table,
         "and x0, x0, #1; adrp x2, 5f + 4096; add x2, x2, :lo12:5f + 4096; sub x3, x2, #4096; ldrsw x1, [x3, x0, lsl #2];"
         "add x1, x1, x3; br x1;"
         "1: add x0, x0, #1000; 2: add x0, x0, #1; ret; .section .rodata; .p2align 2; 5: .long 1b - 5b, 2b - 5b; .text")
FUNCTION(restartable,
         "adrp x1, 5f; add x1, x1, :lo12:5f; mov x0, #1000; ret; .section __rseq_cs, \"aw\"; 5: .zero 32; .text")
FUNCTION(has_no_room, "1: ldxr x1, [sp]; stxr w2, x1, [sp]; cbnz w2, 1b; ret")
FUNCTION(last, "mov x0, #1000; ret")
