// The routines that trampolines call. They leave every register and flag as it was, and the red zone too.
//
// On entry:   (%rsp)   the way back to the trampoline
//            8(%rsp)   the probe's word
//           16(%rsp)   128 bytes of red zone
//          144(%rsp)   the top of the program's stack

    .set TAKEN, 8 + 128
    .set CURSOR, 0              // The fields of Writer, in writer.h.
    .set LIMIT, 8
    .set SLOTS, 16
    .set WRITER, 0              // The fields of Tracing.
    .set OFF, 8
    .set HEAD, -24              // wire::ImageHead and its `hits`, from the address of fulcrum_probe_count_hit in it.
    .set HITS, 8
    .set ENOUGH, -64            // Of wire::Hits, from its counts.
    .set RING_MASK, (16 << 17) - 1

    .text

.macro routine name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 6
\name:
    .cfi_startproc
    endbr64
.endm

.macro finish name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

// popf would cost more than all the rest.
.macro save_scratch
    save %rax
    save %rcx
    save %rdx
    lahf
    seto %al
    save %rax
.endm

.macro restore_scratch_and_return
    restore %rax
    add $0x7f, %al
    sahf
    restore %rdx
    restore %rcx
    restore %rax
    ret $TAKEN
.endm

// `fetch` is lea to record the stack pointer, or mov to record what it points to.
.macro probe name, fetch
    routine \name
    save_scratch
1:  mov fulcrum_tracing@gottpoff(%rip), %rcx
    mov %fs:WRITER(%rcx), %rcx
    mov CURSOR(%rcx), %rax
    cmp LIMIT(%rcx), %rax
    jae 3f
    rdtsc
    shl $32, %rdx
    or %rax, %rdx
    mov $16, %eax
    xadd %rax, CURSOR(%rcx)     // One instruction, so a signal handler cannot be given the same slot.
    and $RING_MASK, %eax
    add SLOTS(%rcx), %rax
    \fetch 176(%rsp), %rcx
    mov %rcx, (%rax)
    mov %edx, 8(%rax)
    shr $32, %rdx
    mov %dx, 6(%rax)
    mov 40(%rsp), %ecx
    mov %ecx, 12(%rax)          // Last, since it makes the slot count.
    .cfi_remember_state
2:  restore_scratch_and_return
    .cfi_restore_state
3:  mov fulcrum_tracing@gottpoff(%rip), %rcx
    cmpb $0, %fs:OFF(%rcx)
    jne 2b
    lea fulcrum_make_room(%rip), %rax
    call call_preserving
    test %al, %al
    jnz 1b
    jmp 2b
    finish \name
.endm

    probe fulcrum_probe_with_stack, lea
    probe fulcrum_probe_with_return_address, mov

    routine fulcrum_probe_loader_changed
    save_scratch
    lea fulcrum_loader_changed(%rip), %rax
    call call_preserving
    restore_scratch_and_return
    finish fulcrum_probe_loader_changed

    routine fulcrum_probe_causal
    save_scratch
    lea 40(%rsp), %rdx          // The third argument: where the word is.
    lea fulcrum_take_causal_probe(%rip), %rax
    call call_preserving
    restore_scratch_and_return
    finish fulcrum_probe_causal

    routine fulcrum_probe_count_hit
    save_scratch
    mov 32(%rsp), %rdx
    movslq -4(%rdx), %rax       // The probe's call ends in the distance to the head of its image.
    add %rax, %rdx
    mov HITS(%rdx), %rcx
    mov 40(%rsp), %eax
    lock incq (%rcx,%rax,8)
    mov (%rcx,%rax,8), %rax
    cmp ENOUGH(%rcx), %rax
    jae 2f
    .cfi_remember_state
1:  restore_scratch_and_return
    .cfi_restore_state
2:  add $HEAD, %rdx             // The third and fourth arguments.
    mov 40(%rsp), %ecx
    pushf                       // In the middle of a function, the direction flag may be set.
    .cfi_adjust_cfa_offset 8
    cld
    lea fulcrum_take_out_probe(%rip), %rax
    call call_preserving
    popf
    .cfi_adjust_cfa_offset -8
    jmp 1b
    finish fulcrum_probe_count_hit

// Calls the function at %rax, and keeps all but %rax, %rcx, %rdx and the flags. The runtime is built without AVX, and
// its instructions leave the upper parts of the vector registers alone.
    routine call_preserving
    save %rbp
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    sub $256, %rsp
    and $-16, %rsp
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps %xmm\number, 16 * \number(%rsp)
    .endr
    cmpb $0, -768(%rsp)         // An overflow must come now, while the program's handler can still be run.
    call *%rax
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps 16 * \number(%rsp), %xmm\number
    .endr
    lea -48(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi
    pop %\register
    .endr
    pop %rbp
    .cfi_def_cfa %rsp, 8
    ret
    finish call_preserving

// void fulcrum_run_probes(uint32_t word, uint32_t count)
// Probes with nothing between them but the jumps to and from a trampoline, to measure what one costs.
    routine fulcrum_run_probes
1:  jmp 3f
2:  dec %esi
    jnz 1b
    ret
    .p2align 6
3:  lea -128(%rsp), %rsp
    .cfi_adjust_cfa_offset 128
    save %rdi
    call *.Lprobe(%rip)
    .cfi_adjust_cfa_offset -TAKEN
    jmp 2b
    finish fulcrum_run_probes

    .section .data.rel.ro, "aw"
    .p2align 3
.Lprobe:
    .quad fulcrum_probe_with_stack

    .section .note.GNU-stack, "", @progbits
