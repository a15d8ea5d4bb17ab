// There is no padding between these, so none has room to spare.
FUNCTION(relative_operand, "addq $3, number(%rip); mov number(%rip), %rax; add %rdi, %rax; ret")
FUNCTION(loops_to_entry, "1: inc %rdi; test $7, %dil; jnz 1b; mov %rdi, %rax; ret")
FUNCTION(branches_into_prologue, "xor %eax, %eax; 1: add %rdi, %rax; shr %rdi; jnz 1b; add $1000, %rax; ret")
FUNCTION(bare_return, "mov $5, %eax; test $1, %dil; jz 1f; add $100000, %rax; add %rdi, %rax; 1: ret")
FUNCTION(return_only_by_branch, "mov $6, %eax; test $1, %dil; jz 1f; add $100000, %rax; ret; 1: ret")
FUNCTION(helper, "mov %rdi, %rax; add $100000, %rax; ret")
FUNCTION(calls_at_once,
         "push %rbx; .cfi_def_cfa_offset 16; call helper; imul $1000, %rax, %rbx; imul $1000, %rbx, %rax;"
         "pop %rbx; .cfi_def_cfa_offset 8; ret")
FUNCTION(returns_right_after_call,
         "push %rbx; .cfi_def_cfa_offset 16; add $100000, %rdi; add $100000, %rdi;"
         "call helper; pop %rbx; .cfi_def_cfa_offset 8; ret")
FUNCTION(conditional_tail_call, "mov $7, %eax; test $1, %dil; jnz helper; add $100000, %rax; ret")
FUNCTION(landing_mark, "endbr64; lea 100000(%rdi), %rax; add $100000, %rax; ret")
FUNCTION(uses_red_zone, "mov %rdi, -8(%rsp); mov %rdi, -128(%rsp); jmp reads_red_zone")
FUNCTION(reads_red_zone, "mov -8(%rsp), %rax; add -128(%rsp), %rax; ret")
FUNCTION(sets_flags, "movabs $0x7ffffffffffffffb, %rax; add %rdi, %rax; nopl 0(%rax, %rax); ret")
FUNCTION(jump_table,
         "and $3, %edi; lea 5f(%rip), %rdx; movslq (%rdx, %rdi, 4), %rcx; add %rdx, %rcx; xor %eax, %eax; jmp *%rcx;"
         "1: add $100000, %rax; 2: inc %eax; 3: inc %eax; 4: inc %eax; ret; .nops 8;"
         ".section .rodata; .balign 4; 5: .long 1b - 5b, 2b - 5b, 3b - 5b, 4b - 5b; .text")
// As for `array[i - 3]`, this takes an address inside the table before it.
FUNCTION(biased_base, "lea 5b + 4(%rip), %rax; movslq (%rax), %rax; mov $100000, %eax; ret")
FUNCTION(with_cold_part,
         "push %rbx; .cfi_def_cfa_offset 16; mov $8, %eax; test $1, %dil; jnz with_cold_part.cold;"
         "add $100000, %rax; back_from_cold: pop %rbx; .cfi_def_cfa_offset 8; ret")
asm(".section .text.unlikely, \"ax\"; .type with_cold_part.cold, @function; with_cold_part.cold: .cfi_startproc\n"
    ".cfi_def_cfa_offset 16; test $2, %dil; jz back_from_cold; add $200000, %rax; pop %rbx; ret\n"
    ".cfi_endproc; .size with_cold_part.cold, . - with_cold_part.cold; .text");

// It counts on `sets_flags` keeping every scratch register, and on the flags that it returns.
FUNCTION(
    trusts_its_callee,
    "lea 1(%rdi), %rcx; lea 2(%rdi), %rdx; lea 3(%rdi), %rsi; lea 4(%rdi), %r8; lea 5(%rdi), %r9; lea 6(%rdi), %r10;"
    "lea 7(%rdi), %r11; movq %rdi, %xmm15; movq %rcx, %xmm0; call sets_flags; pushf; pop %rax; and $0x8d5, %eax;"
    ".irp r, rcx, rdx, rsi, r8, r9, r10, r11, rdi; imul $31, %rax; add %\\r, %rax; .endr;"
    "paddq %xmm15, %xmm0; movq %xmm0, %rdi; add %rdi, %rax; ret")

// These cannot be patched safely.
FUNCTION(holds_data, "mov 1f(%rip), %eax; add %rdi, %rax; ret; 1: .long 0x90909090")
FUNCTION(computes_its_jump,
         "and $1, %edi; lea 1f(%rip), %rdx; lea (%rdx, %rdi, 2), %rdx; mov $100000, %eax; jmp *%rdx;"
         "1: inc %eax; inc %eax; ret")
FUNCTION(has_unknown_table,
         "and $1, %edi; lea 5f + 4096(%rip), %rdx; movslq -4096(%rdx, %rdi, 4), %rcx; add %rdx, %rcx; mov $100000, "
         "%eax; jmp *%rcx;"
         "1: add $100000, %rax; 2: inc %eax; ret; .section .rodata; 5: .long 1b - 5b - 4096, 2b - 5b - 4096; .text")
FUNCTION(restartable, "lea 5f(%rip), %rax; mov $100000, %eax; ret; .section __rseq_cs, \"aw\"; 5: .zero 32; .text")
FUNCTION(has_no_room, "ret")
FUNCTION(last, "mov $100000, %eax; ret")
#define OWN_SHAPES
