// Before a thread stops, the kernel (do_signal in arch/arm64/kernel/signal.c) forgets which system call it was in. If
// the call is to be made again, it has also set the thread back to the instruction, and forgotten why.
#include "collect/attach/halted_thread.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <csignal>
#include <cstring>

#include "collect/proc.h"
#include "collect/remote/remote_memory.h"
#include "cpu/binary/operands.h"
#include "cpu/collect/replaced_argument.h"

namespace fulcrum::collect {
namespace {

constexpr long streaming_set = 0x40b;
constexpr long guarded_stack_set = 0x410;
// In pstate, the kind of indirect branch that has just been taken.
constexpr uint64_t branch_type = 3 << 10;

// How many bytes it has filled.
template <class T>
size_t read_set(int tid, long which, T& value) {
    iovec place = {&value, sizeof value};
    return ptrace(PTRACE_GETREGSET, tid, which, &place) == 0 ? place.iov_len : 0;
}

template <class T>
bool write_set(int tid, long which, T value) {
    iovec place = {&value, sizeof value};
    return ptrace(PTRACE_SETREGSET, tid, which, &place) == 0;
}

bool is_system_call_at(int tid, uint64_t address) {
    return static_cast<a64::Word>(ptrace(PTRACE_PEEKTEXT, tid, address / 8 * 8, nullptr) >> address % 8 * 8) ==
           a64::svc;
}

// The quick ways back lose x17. Code has a value there across a system call only if it has run out of other registers.
bool may_need_x17(int tid, uint64_t address) {
    constexpr uint64_t near = 1024;
    RemoteMemory memory(tid);
    for (uint64_t place = address - near; place < address + near; place += sizeof(a64::Word)) {
        if ((a64::operands_of(memory.number_at(place, 4)).reads & a64::general(17)) != 0) return true;
    }
    return false;
}

// As in asm/ptrace.h. The registers follow, laid out as in a signal frame, if `flags` has its lowest bit.
// The kernel fills only a multiple of 16 bytes.
struct alignas(16) LongVectors {
    uint32_t size;
    uint32_t most_size;
    uint16_t length;
    uint16_t most_length;
    uint16_t flags;
    uint16_t reserved;
    std::array<std::byte, SVE_SIG_REGS_SIZE(4)> registers;

    bool are_live() const { return (flags & 1) != 0; }
};

struct SignalFrame {
    siginfo_t info;
    ucontext_t context;
};

// As much of one as rt_sigreturn reads. Empty if the thread has state that would not fit.
std::vector<std::byte> signal_frame_for(int tid, const user_regs_struct& registers) {
    user_fpsimd_struct vectors = {};
    LongVectors scalable = {};
    const bool is_streaming = read_set(tid, streaming_set, scalable) != 0 && scalable.are_live();
    const bool has_sve = (getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
    if (has_sve && read_set(tid, NT_ARM_SVE, scalable) == 0) return {};
    const bool is_scalable = has_sve && scalable.are_live();
    const size_t scalable_size = is_scalable ? SVE_SIG_REGS_SIZE(sve_vq_from_vl(scalable.length)) : 0;
    if (is_streaming || scalable_size > scalable.registers.size() || read_set(tid, NT_PRFPREG, vectors) == 0) return {};

    SignalFrame frame = {};
    mcontext_t& saved = frame.context.uc_mcontext;
    std::ranges::copy(registers.regs, saved.regs);
    saved.sp = registers.sp;
    saved.pstate = registers.pstate;
    fpsimd_context first = {{FPSIMD_MAGIC, sizeof first}, vectors.fpsr, vectors.fpcr, {}};
    std::ranges::copy(vectors.vregs, first.vregs);
    unsigned char* end = saved.__reserved;
    std::memcpy(std::exchange(end, end + sizeof first), &first, sizeof first);
    if (is_scalable) {
        const auto size = static_cast<uint32_t>((sizeof(sve_context) + scalable_size + 15) / 16 * 16);
        const sve_context next = {{SVE_MAGIC, size}, scalable.length};
        std::memcpy(end, &next, sizeof next);
        std::memcpy(std::exchange(end, end + size) + sizeof next, scalable.registers.data(), scalable_size);
    }
    // An empty record ends them.
    return {reinterpret_cast<std::byte*>(&frame), reinterpret_cast<std::byte*>(end + 16)};
}

}  // namespace

const char* why_no_errands() { return nullptr; }

std::string HaltedThread::look_before_stopping(int tid) { return read_file(proc_path(tid, "syscall")).value_or(""); }

HaltedThread::HaltedThread(int tid, const Past& past) : tid_(tid) {
    runs_code_ = read_set(tid, NT_PRSTATUS, registers_) == sizeof registers_ && registers_.pc != 0;
    if (!runs_code_) return;
    first_argument_ = registers_.regs[0];
    result_ = static_cast<int64_t>(registers_.regs[0]);
    int number = -1;
    read_set(tid, NT_ARM_SYSTEM_CALL, number);
    system_call_ = number;
    // It is stopped at the beginning or the end of the call.
    if (number != -1) return;
    number = static_cast<int>(registers_.regs[8]);
    if (is_system_call_at(tid, registers_.pc)) {
        hides_result_ = !past.result;
        system_call_ = number;
        result_ = past.result.value_or(0);
        if (!is_waiting()) system_call_ = -1;
    } else if (RemoteMemory memory(tid); is_past_system_call()) {
        const std::optional<uint64_t> argument = replaced_argument(past.call, registers_, memory);
        system_call_ = argument ? number : -1;
        first_argument_ = argument.value_or(0);
    }
}

bool HaltedThread::has_shadow_stack() const {
    std::array<uint64_t, 3> state = {};
    return read_set(tid_, guarded_stack_set, state) != 0 && (state[0] & 1) != 0;
}

uint64_t HaltedThread::thread_pointer() const {
    uint64_t pointer = 0;
    read_set(tid_, NT_ARM_TLS, pointer);
    return pointer;
}

bool HaltedThread::is_past_system_call() const { return is_system_call_at(tid_, registers_.pc - 4); }

unwind::Registers HaltedThread::registers() const {
    unwind::Registers all;
    for (unsigned number = 0; number < unwind::stack_pointer; ++number) all.set(number, registers_.regs[number]);
    all.set(unwind::stack_pointer, registers_.sp);
    all.set(unwind::program_counter, registers_.pc);
    return all;
}

uint64_t HaltedThread::argument(size_t index) const { return index == 0 ? first_argument_ : registers_.regs[index]; }

bool HaltedThread::set(const user_regs_struct& registers) {
    if (!write_set(tid_, NT_PRSTATUS, registers)) return false;
    registers_ = registers;
    return true;
}

// Only at the end of a call does the kernel still heed the result, so that a handler can end the wait. A thread that is
// further on is set back, to be followed there.
void HaltedThread::wait_again() {
    int number = -1;
    read_set(tid_, NT_ARM_SYSTEM_CALL, number);
    user_regs_struct next = registers_;
    next.regs[0] = number != -1 ? again_unless_handled : first_argument_;
    if (number == -1) next.pc -= sizeof(a64::Word);
    if (!set(next)) return;
    result_ = again_unless_handled;
    hides_result_ = number == -1;
}

void HaltedThread::finish_transfer(uint64_t stub, const Write& write) {
    const uint64_t call = stub + ErrandStub::transfer() + sizeof(a64::Word);
    const bool is_in_stub = registers_.pc == call + sizeof(a64::Word);
    if (has_shadow_stack() || (!is_in_stub && may_need_x17(tid_, registers_.pc))) return;
    user_regs_struct next = registers_;
    const std::array frame = {next.regs[0], next.regs[1], next.regs[2], next.pc};
    next.sp -= sizeof frame;
    next.regs[1] += next.regs[0];
    next.regs[2] -= next.regs[0];
    next.regs[0] = next.regs[17] = first_argument_;
    next.pc = call;
    if (write(next.sp, std::as_bytes(std::span(frame))) && set(next)) result_ = again_unless_handled;
}

void HaltedThread::go_on_at(uint64_t address) {
    user_regs_struct next = registers_;
    next.pc = address;
    set(next);
}

uint64_t HaltedThread::send(uint64_t stub, wire::Errand errand, const Write& write) {
    describe_wait(errand);
    errand.stub = stub;
    errand.stub_size = ErrandStub::transfer();
    errand.resume_at = registers_.pc;
    constexpr size_t mask_size = sizeof errand.signal_mask;
    const std::vector<std::byte> frame = signal_frame_for(tid_, registers_);
    if (frame.empty() || registers_.sp % 16 != 0 ||
        ptrace(PTRACE_GETSIGMASK, tid_, mask_size, &errand.signal_mask) != 0)
        return 0;
    errand.blocked_meanwhile |= errand.signal_mask;
    const uint64_t place = registers_.sp - sizeof errand;
    user_regs_struct next = registers_;
    next.sp = place / 16 * 16 - frame.size();
    next.pc = stub;
    next.pstate &= ~branch_type;
    next.regs[19] = place;
    next.regs[21] = is_waiting() && result_ == again_by_restart_block && !may_need_x17(tid_, registers_.pc) ? 1 : 0;
    if (!write(place, std::as_bytes(std::span(&errand, 1))) || !write(next.sp, frame) || !set(next)) return 0;
    system_call_ = -1;
    // The stub does this too, but a signal that is pending would come first, and not end the thread's wait.
    ptrace(PTRACE_SETSIGMASK, tid_, mask_size, &errand.blocked_meanwhile);
    return place;
}

}  // namespace fulcrum::collect
