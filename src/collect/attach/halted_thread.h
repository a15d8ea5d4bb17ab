// The registers of a thread that ptrace has stopped, and the changes to them by which it is sent on an errand.
// The processor's cpu/collect/halted_thread.cpp has the code.
#pragma once

#include <sys/syscall.h>
#include <sys/user.h>

#include <functional>
#include <optional>
#include <span>
#include <string>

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
    using Write = std::function<bool(uint64_t address, std::span<const std::byte>)>;

    // The kernel's own results, from include/linux/errno.h, which say when a call is made again.
    static constexpr int64_t again_if_restartable = -512;
    static constexpr int64_t again_always = -513;
    static constexpr int64_t again_unless_handled = -514;
    static constexpr int64_t again_by_restart_block = -516;

    // What a stopped thread's registers may no longer show.
    struct Past {
        std::string call;               // What `look_before_stopping` gave.
        std::optional<int64_t> result;  // If its last stop was in a system call.
    };
    // What /proc has for its system call, where that will be needed. Otherwise "".
    static std::string look_before_stopping(int tid);

    explicit HaltedThread(int tid, const Past& past = {});

    int tid() const { return tid_; }
    // False for one that has gone, is 32-bit, or is a worker of the kernel's.
    bool runs_code() const { return runs_code_; }
    bool has_shadow_stack() const;
    unwind::Registers registers() const;
    uint64_t thread_pointer() const;
    // -1 if it is in none.
    long system_call() const { return system_call_; }
    uint64_t argument(size_t index) const;
    int64_t result() const { return result_; }
    // It will go back into the system call that the stop took it out of.
    bool is_waiting() const {
        return system_call_ >= 0 && (result_ == again_if_restartable || result_ == again_always ||
                                     result_ == again_unless_handled || result_ == again_by_restart_block);
    }
    // False if the kernel has already set it back to make the call again. `result` is then the call's number.
    bool is_past_system_call() const;
    // Only by following it through the call once more can its result be learnt.
    bool hides_result() const { return hides_result_; }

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

    // Fills in what follows from the state of its system call.
    void describe_wait(wire::Errand& errand) const {
        // A signal makes fork and clone start again, though they wait for nothing.
        errand.is_waiting = is_waiting() && (result_ != again_always || system_call_ == SYS_futex) ? 1 : 0;
        errand.ends_at_signal = !is_waiting() || result_ == again_always ? wire::Errand::never
                                : result_ == again_if_restartable        ? wire::Errand::unless_restarting
                                                                         : wire::Errand::always;
    }

    int tid_;
    user_regs_struct registers_ = {};
    bool runs_code_ = false;
    bool hides_result_ = false;
    long system_call_ = -1;
    int64_t result_ = 0;
    uint64_t first_argument_ = 0;
};

}  // namespace fulcrum::collect
