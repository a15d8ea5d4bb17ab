// Stops threads of a process with ptrace, in such a way that none of their system calls fails for it.
#pragma once

#include <map>

#include "collect/attach/halted_thread.h"
#include "collect/attach/target.h"

namespace fulcrum::collect {

// The kernel lets go of whatever is left when the thread that made this ends.
class Standstill {
public:
    // Takes hold of the threads, which go on running. Throws Failure for one that the runtime must not enter.
    Standstill(const Target& target, uint64_t stub);
    // Lets all go on, and waits for those that had not stopped yet.
    ~Standstill();
    Standstill(const Standstill&) = delete;
    Standstill& operator=(const Standstill&) = delete;

    // Stops all that the process has by then. False if some took longer than `patience`, or cannot run an errand.
    bool stop(Nanos patience);

    // Those that run the program's code.
    std::vector<HaltedThread*> threads();

    // Returns where the Errand lies, or 0.
    uint64_t send(HaltedThread& thread, wire::Errand errand);
    // Runs it until it enters or leaves a system call. The others go on if that takes long. Empty if it has ended.
    std::optional<HaltedThread> next_system_call(int tid);

private:
    struct Held {
        int own_tid = 0;
        bool has_filters = false;
        bool is_asked = false;
        std::optional<HaltedThread> halted;
        HaltedThread::Past past;
    };

    void seize(int tid);
    void release(int tid);
    void let_run_all_but(int spared);
    void ask_to_stop();
    bool await_stops(Nanos deadline);
    void take_stop(int tid, int status);
    void put_stub_in(int tid);
    void mend_system_call(HaltedThread& thread);
    bool is_on_errand(const HaltedThread& thread) const;
    bool was_made_to_fail(const HaltedThread& thread) const;
    bool was_cut_short(const HaltedThread& thread) const;
    void leave_restartable_sequence(HaltedThread& thread);
    bool is_fit(const Held& held) const;
    HaltedThread::Write writer() const;

    const Target& target_;
    uint64_t stub_;
    uint64_t ignored_signals_;
    Nanos last_look_ = 0;
    bool has_stub_ = false;
    bool is_suspended_ = false;
    std::map<int, Held> held_;
    std::set<int> passed_over_;
};

}  // namespace fulcrum::collect
