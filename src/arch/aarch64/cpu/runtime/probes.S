// The routines that trampolines call. They leave every register but x16 and x30 as it was, and the flags too.
//
// On entry:   w16        the probe's word
//             x30        the way back to the trampoline
//             [sp]       the program's x16 and x30
//             [sp, 16]   the top of the program's stack

    .arch armv8-a+sve

    .set FRAME, 64
    .set WORD, 48               // In the frame.
    .set CURSOR, 0              // The fields of Writer, in writer.h. The limit follows the cursor.
    .set SLOTS, 16
    .set WRITER, 0              // The fields of Tracing.
    .set OFF, 8
    .set HEAD, 128              // wire::ImageHead, from the start of its wire::Plan, and its `hits`.
    .set HITS, 32
    .set ENOUGH, -256           // Of wire::Hits, from its counts.
    .set RING_MASK, (16 << 17) - 1
    .set SHELF_BITS, 6
    .set SHELF, 256 + 35 * 256  // A word that says it is taken, and room for the longest vectors and their predicates.

    .text

.macro routine name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 6
\name:
    .cfi_startproc
.endm

.macro finish name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save_scratch
    stp x0, x1, [sp, #-FRAME]!
    .cfi_def_cfa_offset FRAME
    stp x2, x3, [sp, #16]
    stp x17, x30, [sp, #32]
    .cfi_offset x30, 40 - FRAME
.endm

.macro restore_scratch_and_return
    ldp x17, x30, [sp, #32]
    .cfi_restore x30
    ldp x2, x3, [sp, #16]
    ldp x0, x1, [sp], #FRAME
    .cfi_def_cfa_offset 0
    ret
.endm

.macro call function
    adrp x17, \function
    add x17, x17, :lo12:\function
    bl call_preserving
.endm

// It records 8 below the program's stack pointer, or else its link register.
.macro probe name, of_link
    routine \name
    save_scratch
1:  mrs x0, tpidr_el0
    adrp x3, :gottprel:fulcrum_tracing
    ldr x3, [x3, :gottprel_lo12:fulcrum_tracing]
    add x3, x3, x0
    ldr x0, [x3, #WRITER]
    ldp x1, x2, [x0, #CURSOR]
    sub x1, x1, x2
    tbz x1, #63, 4f
    mrs x3, cntvct_el0
2:  ldxr x1, [x0]               // A signal makes the store fail, so its handler cannot be given the same slot.
    add x2, x1, #16
    stxr w17, x2, [x0]
    cbnz w17, 2b
    and x1, x1, #RING_MASK
    ldr x2, [x0, #SLOTS]
    add x1, x1, x2
    .if \of_link
    ldr x0, [sp, #FRAME + 8]
    .else
    add x0, sp, #FRAME + 8
    .endif
    lsr x2, x3, #32
    bfi x0, x2, #48, #16
    str x0, [x1]
    str w3, [x1, #8]
    add x1, x1, #12
    stlr w16, [x1]              // Last, and with release, since it makes the slot count.
    .cfi_remember_state
3:  restore_scratch_and_return
    .cfi_restore_state
4:  ldrb w0, [x3, #OFF]
    cbnz w0, 3b
    call fulcrum_make_room
    tbnz w0, #0, 1b
    b 3b
    finish \name
.endm

    probe fulcrum_probe_with_stack, 0
    probe fulcrum_probe_with_return_address, 1

    routine fulcrum_probe_loader_changed
    save_scratch
    call fulcrum_loader_changed
    restore_scratch_and_return
    finish fulcrum_probe_loader_changed

    routine fulcrum_probe_causal
    save_scratch
    str x16, [sp, #WORD]
    add x2, sp, #WORD           // The third argument: where the word is.
    call fulcrum_take_causal_probe
    restore_scratch_and_return
    finish fulcrum_probe_causal

    routine fulcrum_probe_count_hit
    save_scratch
    sub x2, x30, #12            // The probe's adrp gives the page of its image's head.
    ldr w0, [x2]
    sbfx x1, x0, #5, #19
    ubfx x0, x0, #29, #2
    add x0, x0, x1, lsl #2
    and x2, x2, #~0xfff
    add x2, x2, x0, lsl #12
    ldr x3, [x2, #HEAD + HITS]
    add x0, x3, x16, lsl #3
1:  ldxr x1, [x0]
    add x1, x1, #1
    stxr w17, x1, [x0]
    cbnz w17, 1b
    ldur x0, [x3, #ENOUGH]
    sub x1, x1, x0
    orr x1, x1, x0              // Never is all ones.
    tbz x1, #63, 3f
    .cfi_remember_state
2:  restore_scratch_and_return
    .cfi_restore_state
3:  add x2, x2, #HEAD           // The third and fourth arguments.
    mov w3, w16
    call fulcrum_take_out_probe
    b 2b
    finish fulcrum_probe_count_hit

// These find a shelf at x19.
.macro each_vector operation
    add x4, x19, #16
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \operation z\n, [x4, #\n, mul vl]
    .endr
.endm

.macro at_predicates
    add x4, x19, #16
    addvl x4, x4, #16
    addvl x4, x4, #16
.endm

.macro each_predicate operation
    at_predicates
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    \operation p\n, [x4, #\n, mul vl]
    .endr
.endm

.macro each_short_vector operation
    add x4, x19, #16
    .irp four, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d
    \operation {\four}, [x4], #64
    .endr
.endm

.macro each_general operation
    \operation x4, x5, [sp, #16]
    \operation x6, x7, [sp, #32]
    \operation x8, x9, [sp, #48]
    \operation x10, x11, [sp, #64]
    \operation x12, x13, [sp, #80]
    \operation x14, x15, [sp, #96]
    \operation x16, x18, [sp, #112]
.endm

// An overflow must come now, while the program's handler can still be run.
.macro call_x17
    sub x4, sp, #768
    ldr xzr, [x4]
    blr x17
.endm

// The vectors take up to 9 KB, which a coroutine's stack may lack. So they go on a shelf: the first that is free,
// from one that the thread pointer chooses. Only if all are taken is one made on the stack.
.macro take_shelf
    mrs x6, tpidr_el0
    ldr x7, =0x9e3779b97f4a7c15
    mul x6, x6, x7
    lsr x6, x6, #64 - SHELF_BITS
    adrp x7, shelves
    add x7, x7, :lo12:shelves
    mov x8, #SHELF
    mov w9, #1 << SHELF_BITS
4:  madd x19, x6, x8, x7
    ldaxr w10, [x19]
    cbnz w10, 5f
    stxr w10, w8, [x19]
    cbnz w10, 4b
    b 7f
5:  add x6, x6, #1
    and x6, x6, #(1 << SHELF_BITS) - 1
    sub w9, w9, #1
    cbnz w9, 4b
    mov x6, #512
    tbz w5, #0, 6f
    rdvl x6, #31
    addvl x6, x6, #4
6:  add x6, x6, #16
    sub sp, sp, x6
    mov x19, sp
7:
.endm

// Calls the function at x17, and keeps all but x0 to x3 and x17. Any system call would spoil SVE's long vectors, and end
// SME's streaming mode. So the first are saved, and in the second it returns 0 with no call.
    routine call_preserving
    stp x29, x30, [sp, #-160]!
    .cfi_def_cfa_offset 160
    .cfi_offset x29, -160
    .cfi_offset x30, -152
    mov x29, sp
    .cfi_def_cfa_register x29
    each_general stp
    mrs x4, nzcv
    mrs x5, fpsr
    stp x4, x5, [sp, #128]
    str x19, [sp, #144]
    .cfi_offset x19, -16
    adrp x4, fulcrum_vector_extensions
    ldrb w5, [x4, :lo12:fulcrum_vector_extensions]
    tbz w5, #1, 1f
    mov w0, #0
    mrs x4, s3_3_c4_c2_2        // SVCR
    tbnz x4, #0, 3f
1:  take_shelf
    tbnz w5, #0, 2f
    each_short_vector st1
    call_x17
    each_short_vector ld1
    b 8f

2:  each_vector str
    each_predicate str
    rdffr p0.b
    str p0, [x4, #16, mul vl]
    call_x17
    at_predicates
    ldr p0, [x4, #16, mul vl]
    wrffr p0.b
    each_predicate ldr
    each_vector ldr

8:  stlr wzr, [x19]
3:  mov sp, x29
    ldr x19, [sp, #144]
    .cfi_restore x19
    ldp x4, x5, [sp, #128]
    msr nzcv, x4
    msr fpsr, x5
    each_general ldp
    ldp x29, x30, [sp], #160
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    finish call_preserving
    .ltorg

// void fulcrum_run_probes(uint32_t word, uint32_t count)
// Probes with nothing between them but the jumps to and from a trampoline, to measure what one costs.
    routine fulcrum_run_probes
1:  b 3f
2:  subs w1, w1, #1
    b.ne 1b
    ret
    .p2align 6
3:  nop
    stp x16, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    mov w16, w0
    adrp x30, .Lprobe
    ldr x30, [x30, :lo12:.Lprobe]
    blr x30
    ldp x16, x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
    b 2b
    finish fulcrum_run_probes

    .section .data.rel.ro, "aw"
    .p2align 3
.Lprobe:
    .quad fulcrum_probe_with_stack

    .bss
    .p2align 8
shelves:
    .zero SHELF << SHELF_BITS

    .section .note.GNU-stack, "", %progbits
