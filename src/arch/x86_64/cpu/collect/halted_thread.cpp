#include "cpu/collect/halted_thread.h"

#include <cpuid.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "wire/trace/plan.h"

extern "C" const uint8_t fulcrum_stub[], fulcrum_stub_has_file[], fulcrum_stub_has_loaded[], fulcrum_stub_is_leaving[],
    fulcrum_stub_transfer[], fulcrum_stub_end[];

namespace fulcrum::collect {
namespace {

static_assert(offsetof(wire::Errand, path) == 144 && offsetof(wire::Errand, resume_at) == 272 &&
                  sizeof(wire::Errand) == 280,
              "errand_stub.S has these numbers");

// The kernel's own results, from include/linux/errno.h, which say when a call is made again.
constexpr int64_t again_if_restartable = -512;
constexpr int64_t again_always = -513;
constexpr int64_t again_unless_handled = -514;
constexpr int64_t again_by_restart_block = -516;

constexpr uint64_t size_of_syscall = 2;

}  // namespace

std::span<const uint8_t> ErrandStub::code() { return {fulcrum_stub, fulcrum_stub_end}; }
size_t ErrandStub::has_file() { return fulcrum_stub_has_file - fulcrum_stub; }
size_t ErrandStub::has_loaded() { return fulcrum_stub_has_loaded - fulcrum_stub; }
size_t ErrandStub::is_leaving() { return fulcrum_stub_is_leaving - fulcrum_stub; }
size_t ErrandStub::transfer() { return fulcrum_stub_transfer - fulcrum_stub; }

const char* why_no_errands() {
    std::array<unsigned, 4> words = {};
    const bool has_xsave =
        __get_cpuid(1, words.data(), &words[1], &words[2], &words[3]) != 0 && (words[2] & bit_OSXSAVE) != 0;
    return has_xsave ? nullptr : "this processor has no XSAVE, with which its registers would be kept";
}

HaltedThread::HaltedThread(int tid) : tid_(tid), is_read_(ptrace(PTRACE_GETREGS, tid, nullptr, &registers_) == 0) {}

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
    return std::array{r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}[index];
}

bool HaltedThread::is_waiting() const {
    return system_call() >= 0 && (result() == again_if_restartable || result() == again_always ||
                                  result() == again_unless_handled || result() == again_by_restart_block);
}

bool HaltedThread::set(const user_regs_struct& registers) {
    if (ptrace(PTRACE_SETREGS, tid_, nullptr, &registers) != 0) return false;
    registers_ = registers;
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
    next.rsp -= wire::red_zone + sizeof frame;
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
    // A signal makes fork and clone start again, though they wait for nothing.
    errand.is_waiting = is_waiting() && (result() != again_always || system_call() == SYS_futex) ? 1 : 0;
    errand.stub = stub;
    errand.stub_size = ErrandStub::transfer();
    errand.resume_at = next.rip - (is_waiting() ? size_of_syscall : 0);
    errand.ends_at_signal = !is_waiting() || result() == again_always ? wire::Errand::never
                            : result() == again_if_restartable        ? wire::Errand::unless_restarting
                                                                      : wire::Errand::always;
    if (is_waiting()) next.rax = result() == again_by_restart_block ? SYS_restart_syscall : next.orig_rax;
    next.orig_rax = -1;
    next.rsp -= wire::red_zone + sizeof errand;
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
