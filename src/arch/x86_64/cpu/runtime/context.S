    .text

// void fulcrum_call_on_stack(void* argument, void (*function)(void*), void* top)
    .globl fulcrum_call_on_stack
    .hidden fulcrum_call_on_stack
    .type fulcrum_call_on_stack, @function
fulcrum_call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp              // The old stack stays reachable, for the return and for debuggers.
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size fulcrum_call_on_stack, . - fulcrum_call_on_stack

// void fulcrum_call_in_thread(void* argument, void (*function)(void*), void* top)
    .globl fulcrum_call_in_thread
    .hidden fulcrum_call_in_thread
    .type fulcrum_call_in_thread, @function
fulcrum_call_in_thread:
    .cfi_startproc
    mov %rdi, %r8               // With these flags, clone reads only its first two arguments.
    mov %rsi, %r9
    mov $0x14b00, %edi          // CLONE_THREAD | CLONE_VFORK | CLONE_SIGHAND | CLONE_FS | CLONE_VM
    mov %rdx, %rsi
    mov $56, %eax               // clone
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  .cfi_undefined %rip
    mov %r8, %rdi
    call *%r9
    xor %edi, %edi
    mov $60, %eax               // exit, of this thread alone
    syscall
    .cfi_endproc
    .size fulcrum_call_in_thread, . - fulcrum_call_in_thread

// void fulcrum_restore_mask(const uint64_t* mask)
    .globl fulcrum_restore_mask, fulcrum_mask_restored
    .hidden fulcrum_restore_mask, fulcrum_mask_restored
    .type fulcrum_restore_mask, @function
fulcrum_restore_mask:
    .cfi_startproc
    mov %rdi, %rsi
    mov $2, %edi                // SIG_SETMASK
    xor %edx, %edx
    mov $8, %r10d               // The kernel's sigset_t
    mov $14, %eax               // rt_sigprocmask
    syscall
fulcrum_mask_restored:
    ret
    .cfi_endproc
    .size fulcrum_restore_mask, . - fulcrum_restore_mask

    .section .note.GNU-stack, "", @progbits
