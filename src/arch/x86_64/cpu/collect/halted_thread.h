// The registers of a thread that ptrace has stopped, and the changes to them by which it is sent on an errand.
#pragma once

#include <sys/user.h>

#include <functional>
#include <span>

#include "cpu/registers.h"
#include "wire/attach.h"

namespace fulcrum::collect {

// What goes into the process, and the places in it at which its system calls return.
struct ErrandStub {
    static std::span<const uint8_t> code();
    static size_t has_file();
    static size_t has_loaded();
    static size_t is_leaving();
    // The errand's own code ends here.
    static size_t transfer();
};

// Why this processor cannot run it, or null.
const char* why_no_errands();

class HaltedThread {
public:
    // glibc's descriptor of a thread has the thread's id here.
    static constexpr uint64_t tid_in_descriptor = 0x2d0;

    using Write = std::function<bool(uint64_t address, std::span<const std::byte>)>;

    explicit HaltedThread(int tid);

    int tid() const { return tid_; }
    // False for one that has gone, is 32-bit, or is a worker of the kernel's.
    bool runs_code() const { return is_read_ && registers_.cs == 0x33 && registers_.rip != 0; }
    unwind::Registers registers() const;
    uint64_t thread_pointer() const { return registers_.fs_base; }
    long system_call() const { return static_cast<long>(registers_.orig_rax); }
    uint64_t argument(size_t index) const;
    int64_t result() const { return static_cast<int64_t>(registers_.rax); }
    // It will go back into the system call that the stop took it out of.
    bool is_waiting() const;
    // False if the kernel has already set it back to make the call again. `result` is then the call's number.
    bool is_past_system_call() const { return registers_.rip == registers_.rcx; }

    // Each of these changes the thread in one step, so that it is sound whenever its tracer dies.

    // For a call that the stop has made fail with EINTR.
    void wait_again();
    // For a call on a descriptor, a buffer and a size that the stop has cut short.
    void finish_transfer(uint64_t stub, const Write& write);
    void go_on_at(uint64_t address);
    // Returns where the Errand lies, or 0 if the thread is as it was.
    uint64_t send(uint64_t stub, wire::Errand errand, const Write& write);

private:
    bool set(const user_regs_struct& registers);

    int tid_;
    user_regs_struct registers_ = {};
    bool is_read_;
};

}  // namespace fulcrum::collect
