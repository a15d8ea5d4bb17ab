#include "collect/attach/halted_thread.h"

#include <cpuid.h>
#include <sys/ptrace.h>

#include "cpu/patching.h"

namespace fulcrum::collect {
namespace {

constexpr uint64_t size_of_syscall = 2;

}  // namespace

const char* why_no_errands() {
    std::array<unsigned, 4> words = {};
    const bool has_xsave =
        __get_cpuid(1, words.data(), &words[1], &words[2], &words[3]) != 0 && (words[2] & bit_OSXSAVE) != 0;
    return has_xsave ? nullptr : "this processor has no XSAVE, with which its registers would be kept";
}

std::string HaltedThread::look_before_stopping(int /*tid*/) { return {}; }

HaltedThread::HaltedThread(int tid, const Past& /*past*/) : tid_(tid) {
    runs_code_ = ptrace(PTRACE_GETREGS, tid, nullptr, &registers_) == 0 && registers_.cs == 0x33 && registers_.rip != 0;
    system_call_ = static_cast<long>(registers_.orig_rax);
    result_ = static_cast<int64_t>(registers_.rax);
    first_argument_ = registers_.rdi;
}

// Its status in /proc tells of one, so such a thread is never stopped.
bool HaltedThread::has_shadow_stack() const { return false; }

uint64_t HaltedThread::thread_pointer() const { return registers_.fs_base; }
bool HaltedThread::is_past_system_call() const { return registers_.rip == registers_.rcx; }

unwind::Registers HaltedThread::registers() const {
    const user_regs_struct& r = registers_;
    unwind::Registers all;
    unsigned number = 0;
    for (const uint64_t value : {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
                                 r.r12, r.r13, r.r14, r.r15, r.rip})
        all.set(number++, value);
    return all;
}

uint64_t HaltedThread::argument(size_t index) const {
    const user_regs_struct& r = registers_;
    return std::array<uint64_t, 6>{first_argument_, r.rsi, r.rdx, r.r10, r.r8, r.r9}[index];
}

bool HaltedThread::set(const user_regs_struct& registers) {
    if (ptrace(PTRACE_SETREGS, tid_, nullptr, &registers) != 0) return false;
    registers_ = registers;
    system_call_ = static_cast<long>(registers.orig_rax);
    result_ = static_cast<int64_t>(registers.rax);
    return true;
}

void HaltedThread::wait_again() {
    user_regs_struct next = registers_;
    next.rax = again_unless_handled;
    set(next);
}

void HaltedThread::finish_transfer(uint64_t stub, const Write& write) {
    user_regs_struct next = registers_;
    const std::array frame = {next.rax, next.rsi, next.rdx, next.rip};
    next.rsp -= patching::red_zone + sizeof frame;
    next.rsi += next.rax;
    next.rdx -= next.rax;
    next.rax = again_unless_handled;
    next.rip = next.rcx = stub + ErrandStub::transfer() + size_of_syscall;
    if (write(next.rsp, std::as_bytes(std::span(frame)))) set(next);
}

void HaltedThread::go_on_at(uint64_t address) {
    user_regs_struct next = registers_;
    next.rip = address;
    set(next);
}

uint64_t HaltedThread::send(uint64_t stub, wire::Errand errand, const Write& write) {
    user_regs_struct next = registers_;
    describe_wait(errand);
    errand.stub = stub;
    errand.stub_size = ErrandStub::transfer();
    errand.resume_at = next.rip - (is_waiting() ? size_of_syscall : 0);
    if (is_waiting()) next.rax = result() == again_by_restart_block ? SYS_restart_syscall : next.orig_rax;
    next.orig_rax = -1;
    next.rsp -= patching::red_zone + sizeof errand;
    next.rip = stub;
    constexpr size_t mask_size = sizeof errand.signal_mask;
    if (ptrace(PTRACE_GETSIGMASK, tid_, mask_size, &errand.signal_mask) != 0) return 0;
    errand.blocked_meanwhile |= errand.signal_mask;
    if (!write(next.rsp, std::as_bytes(std::span(&errand, 1))) || !set(next)) return 0;
    // The stub does this too, but a signal that is pending would come first, and not end the thread's wait.
    ptrace(PTRACE_SETSIGMASK, tid_, mask_size, &errand.blocked_meanwhile);
    return next.rsp;
}

}  // namespace fulcrum::collect
