// The code that the guardian copies into a process. It has no addresses in it, and needs nobody's help to end.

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
    .set RED_ZONE, 128
    .set STACK_SIZE, 512 << 10
    .set STATE_SIZE, 16 << 10
    .set STATE_PARTS, 0x800ff   // x87, SSE, AVX, MPX, AVX-512 and APX: all that compiled code may change.

.macro label name
    .globl \name
\name:
.endm

.macro system_call number
    mov $\number, %eax
    syscall
.endm

    .section .rodata

// On entry the stack pointer is at an Errand, and every other register is the program's.
    label fulcrum_stub
    pushf
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rsp, rbp, rdi, rsi, rbx, rcx, rdx, rax
    push %\register
    .endr
    cld
    mov %rsp, %rbp
    lea 17 * 8(%rsp), %rbx
    lea BLOCKED_MEANWHILE(%rbx), %rsi
    mov $2, %edi                // SIG_SETMASK
    xor %edx, %edx
    mov $8, %r10d
    system_call 14              // rt_sigprocmask

    xor %edi, %edi
    mov $STACK_SIZE, %esi
    mov $3, %edx                // PROT_READ | PROT_WRITE
    mov $0x24022, %r10d         // MAP_STACK | MAP_NORESERVE | MAP_ANONYMOUS | MAP_PRIVATE
    or $-1, %r8
    xor %r9d, %r9d
    system_call 9               // mmap
    test %rax, %rax
    js 3f
    mov %rax, %r12
    lea STACK_SIZE - STATE_SIZE(%rax), %rsp
    mov $STATE_PARTS, %eax
    xor %edx, %edx
    xsave64 (%rsp)
    fninit

    mov FUNCTION(%rbx), %rax
    test %rax, %rax
    jz 1f
    mov %rbx, %rdi
    mov %rbp, %rsi
    call *%rax
    jmp 2f

1:  call *ERRNO_LOCATION(%rbx)
    mov %rax, %r13
    mov (%rax), %r14d
    lea FILE_NAME(%rbx), %rdi
    mov $1, %esi                // MFD_CLOEXEC
    system_call 319             // memfd_create. The guardian fills the file, and completes the path.
    label fulcrum_stub_has_file
    mov %eax, %r15d
    lea PATH(%rbx), %rdi
    mov $2, %esi                // RTLD_NOW
    call *DLOPEN(%rbx)
    call *DLERROR(%rbx)
    mov %rax, %rsi              // For the guardian to read.
    mov %r15d, %edi
    system_call 3               // close
    label fulcrum_stub_has_loaded
    mov %r14d, (%r13)

2:  mov $STATE_PARTS, %eax
    xor %edx, %edx
    xrstor64 (%rsp)
    mov %rbp, %rsp
    mov %r12, %rdi
    mov $STACK_SIZE, %esi
    system_call 11              // munmap

// Some calls fail only for a handler without SA_RESTART.
3:  lea -32(%rbp), %rsp
    cmpb $2, ENDS_AT_SIGNAL(%rbx)
    jne 6f
    mov %rsp, %rdi
    mov $8, %esi
    system_call 127             // rt_sigpending
    mov MASK(%rbx), %r12
    not %r12
    and (%rsp), %r12
5:  bsf %r12, %rdi
    jz 6f
    btr %rdi, %r12
    inc %edi
    xor %esi, %esi
    mov %rsp, %rdx
    mov $8, %r10d
    system_call 13              // rt_sigaction
    cmpq $1, (%rsp)             // SIG_DFL or SIG_IGN
    jbe 5b
    testb $0x10, 11(%rsp)       // SA_RESTART
    jnz 5b
    movb $1, ENDS_AT_SIGNAL(%rbx)

// The signals that have come meanwhile are handled now, and end the thread's wait as they would have.
6:  mov %rbp, %rsp
    xor %edi, %edi
    xor %esi, %esi
    push %rdi
    push %rdi
    mov %rsp, %rdx
    lea MASK(%rbx), %r10
    mov $8, %r8d
    system_call 271             // ppoll
    label fulcrum_stub_is_leaving
    cmp $-4, %eax               // EINTR
    jne 4f
    cmpb $1, ENDS_AT_SIGNAL(%rbx)
    jne 4f
    mov %rax, (%rbp)
    addq $2, RESUME_AT(%rbx)
4:  mov $2, %edi
    mov %r10, %rsi
    xor %edx, %edx
    mov %r8, %r10
    system_call 14
    mov %rbp, %rsp
    .irp register, rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r8, r9, r10, r11, r12, r13, r14, r15
    pop %\register
    .endr
    popf
    lea RESUME_AT(%rsp), %rsp
    ret $RED_ZONE

// Does the rest of a transfer that was cut short. The stack has what was done so far, %rsi, %rdx and the way back.
    label fulcrum_stub_transfer
    syscall
    mov $0, %esi
    pushf
    test %rax, %rax
    cmovs %rsi, %rax
    add 8(%rsp), %rax
    popf
    pop %rsi
    pop %rsi
    pop %rdx
    ret $RED_ZONE
    label fulcrum_stub_end

    .section .note.GNU-stack, "", @progbits
