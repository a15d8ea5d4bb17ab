// The code that the guardian copies into a process. It has no addresses in it, and needs nobody's help to end.
//
// No instruction jumps far without a register to hold the address. So the way back is rt_sigreturn, where that will do.

    .set FUNCTION, 0            // The fields of wire::Errand.
    .set MASK, 8
    .set ENDS_AT_SIGNAL, 16
    .set DLOPEN, 24
    .set DLERROR, 32
    .set ERRNO_LOCATION, 40
    .set FILE_NAME, 48
    .set PATH, 144
    .set BLOCKED_MEANWHILE, 264
    .set RESUME_AT, 272
    .set SIGNAL_STACK, 144      // Those of a signal frame. Its first 128 bytes are free for any use.
    .set SIGNAL_MASK, 168
    .set X0, 312
    .set PC, 568
    .set PSTATE, 576
    .set FPSR, 600
    .set V0, 608
    .set STACK_SIZE, 512 << 10

.macro label name
    .globl \name
\name:
.endm

.macro system_call number
    mov x8, #\number
    svc #0
.endm

.macro set_mask field
    mov x0, #2                  // SIG_SETMASK
    add x1, x19, #\field
    mov x2, #0
    mov x3, #8
    system_call 135             // rt_sigprocmask
.endm

.macro call field
    ldr x9, [x19, #\field]
    blr x9
.endm

    .section .rodata
    .p2align 2

// On entry x19 is at an Errand, and the stack pointer at a signal frame with the program's registers. x21 is 1 if the
// thread must go back with restart_syscall.
    label fulcrum_stub
    mov x20, sp
    set_mask BLOCKED_MEANWHILE
    mov x0, #0
    mov x1, #STACK_SIZE
    mov x2, #3                  // PROT_READ | PROT_WRITE
    mov x3, #0x4022             // MAP_NORESERVE | MAP_ANONYMOUS | MAP_PRIVATE
    movk x3, #2, lsl #16        // MAP_STACK
    mov x4, #-1
    mov x5, #0
    system_call 222             // mmap
    tbnz x0, #63, 3f
    mov x22, x0
    add sp, x0, #STACK_SIZE

    ldr x9, [x19, #FUNCTION]
    cbz x9, 1f
    mov x0, x19
    add x1, x20, #X0
    blr x9
    b 2f

1:  call ERRNO_LOCATION
    mov x23, x0
    ldr w24, [x0]
    add x0, x19, #FILE_NAME
    mov x1, #1                  // MFD_CLOEXEC
    system_call 279             // memfd_create. The guardian fills the file, and completes the path.
    label fulcrum_stub_has_file
    mov w25, w0
    add x0, x19, #PATH
    mov x1, #2                  // RTLD_NOW
    call DLOPEN
    call DLERROR
    mov x1, x0                  // For the guardian to read.
    mov w0, w25
    system_call 57              // close
    label fulcrum_stub_has_loaded
    str w24, [x23]

2:  mov sp, x20
    mov x0, x22
    mov x1, #STACK_SIZE
    system_call 215             // munmap

// Some calls fail only for a handler without SA_RESTART.
3:  ldr x23, [x19, #ENDS_AT_SIGNAL]
    cmp x23, #2
    b.ne 5f
    mov x0, sp
    mov x1, #8
    system_call 136             // rt_sigpending
    ldr x22, [sp]
    ldr x0, [x19, #MASK]
    bic x22, x22, x0
    mov x24, #0
4:  cbz x22, 5f
    add x24, x24, #1
    mov x0, x22
    lsr x22, x22, #1
    tbz x0, #0, 4b
    mov x0, x24
    mov x1, #0
    mov x2, sp
    mov x3, #8
    system_call 134             // rt_sigaction
    ldp x0, x1, [sp]
    cmp x0, #1                  // SIG_DFL or SIG_IGN
    b.ls 4b
    tbnz x1, #28, 4b            // SA_RESTART
    mov x23, #1

// The signals that have come meanwhile are handled now, and end the thread's wait as they would have.
5:  stp xzr, xzr, [sp]
    mov x0, #0
    mov x1, #0
    mov x2, sp
    add x3, x19, #MASK
    mov x4, #8
    system_call 73              // ppoll
    label fulcrum_stub_is_leaving
    ldr x22, [x19, #RESUME_AT]
    cmn x0, #4                  // EINTR
    ccmp x23, #1, #0, eq
    b.ne 6f
    str x0, [sp, #X0]
    add x22, x22, #4
    b 7f
6:  cbnz x21, 8f

7:  str x22, [sp, #PC]
    ldr x0, [x19, #MASK]
    str x0, [sp, #SIGNAL_MASK]
    mov x0, #0
    add x1, sp, #SIGNAL_STACK   // Or the return would undo what the errand did to it.
    system_call 132             // sigaltstack
    system_call 139             // rt_sigreturn

// That would make the kernel forget how much of a sleep is left. This way loses x17 instead, which the code does not need.
8:  set_mask MASK
    add x0, sp, #V0
    .irp four, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d
    ld1 {\four}, [x0], #64
    .endr
    ldr w0, [sp, #FPSR]
    msr fpsr, x0
    ldr x0, [sp, #PSTATE]
    msr nzcv, x0
    add x17, sp, #X0
    add x16, x19, #BLOCKED_MEANWHILE
    ldr x0, [x17, #16 * 8]
    str x0, [x16]
    ldp x0, x1, [x17]
    ldp x2, x3, [x17, #2 * 8]
    ldp x4, x5, [x17, #4 * 8]
    ldp x6, x7, [x17, #6 * 8]
    mov x8, #128                // restart_syscall
    ldp x9, x10, [x17, #9 * 8]
    ldp x11, x12, [x17, #11 * 8]
    ldp x13, x14, [x17, #13 * 8]
    ldr x15, [x17, #15 * 8]
    ldp x18, x19, [x17, #18 * 8]
    ldp x20, x21, [x17, #20 * 8]
    ldp x22, x23, [x17, #22 * 8]
    ldp x24, x25, [x17, #24 * 8]
    ldr x30, [x17, #30 * 8]
    mov sp, x16
    ldp x16, x17, [sp], #16     // The Errand ends in the way back.
    ret x17

// Does the rest of a transfer that was cut short. The stack has what was done so far, x1, x2 and the way back.
    label fulcrum_stub_transfer
    mov x0, x17                 // So that it can be found if this call is cut short too.
    svc #0
    bic x0, x0, x0, asr #63
    ldp x17, x1, [sp], #16
    add x0, x0, x17
    ldp x2, x17, [sp], #16
    ret x17
    label fulcrum_stub_end

    .section .note.GNU-stack, "", %progbits
