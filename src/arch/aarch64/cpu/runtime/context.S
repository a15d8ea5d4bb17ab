    .text

.macro routine name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 2
\name:
    .cfi_startproc
.endm

.macro finish name
    .cfi_endproc
    .size \name, . - \name
.endm

// void fulcrum_call_on_stack(void* argument, void (*function)(void*), void* top)
    routine fulcrum_call_on_stack
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp                 // The old stack stays reachable, for the return and for debuggers.
    .cfi_def_cfa_register x29
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    finish fulcrum_call_on_stack

// void fulcrum_call_in_thread(void* argument, void (*function)(void*), void* top)
    routine fulcrum_call_in_thread
    mov x9, x0                  // With these flags, clone reads only its first two arguments.
    mov x10, x1
    mov x0, #0x4b00             // CLONE_VFORK | CLONE_SIGHAND | CLONE_FS | CLONE_VM
    movk x0, #1, lsl #16        // CLONE_THREAD
    mov x1, x2
    mov x8, #220                // clone
    svc #0
    cbz x0, 1f
    ret
1:  .cfi_undefined x30
    mov x0, x9
    blr x10
    mov x0, #0
    mov x8, #93                 // exit, of this thread alone
    svc #0
    finish fulcrum_call_in_thread

// void fulcrum_restore_mask(const uint64_t* mask)
    .globl fulcrum_mask_restored
    .hidden fulcrum_mask_restored
    routine fulcrum_restore_mask
    mov x1, x0
    mov x0, #2                  // SIG_SETMASK
    mov x2, #0
    mov x3, #8                  // The kernel's sigset_t
    mov x8, #135                // rt_sigprocmask
    svc #0
fulcrum_mask_restored:
    ret
    finish fulcrum_restore_mask

    .section .note.GNU-stack, "", %progbits
