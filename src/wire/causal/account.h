// One thread's part in the ledger: it credits the selected code, and pays for everyone else's credit. The runtime
// drives it in a real thread, and the simulator in a made-up one.
//
// At a hand-over the thread calls `end_segment`, `enter_credit`, `pause` until that returns 0, and `begin_segment`.
// At a tick it calls `take_tick`, `enter_credit`, `pause` and `carry_on`. After a wait on the outside world,
// `owed_alone` comes before `enter_credit`.
#pragma once

#include "wire/causal/ledger.h"
#include "wire/causal/scope_map.h"
#include "wire/causal/shares.h"
#include "wire/causal/stopwatch.h"

namespace fulcrum::wire {

class AccountHost : public ThreadClocks {
public:
    virtual void report(const Sighting& sighting, const Targets& targets) = 0;

protected:
    ~AccountHost() = default;
};

enum class Doing : uint8_t {
    code,
    call,      // That may block, or wake another thread.
    spinning,  // In a library that waits so. No faster code would shorten it.
};

class Account {
public:
    // `id` tells it from the other threads of the run, and is not 0. `role` is the same for threads that do the same.
    void open(AccountHost& host, Ledger& ledger, const ShareTable& shares, uint32_t id, uint64_t role, Nanos period);
    // Between two ticks.
    void set_period(Nanos period) { period_ = period; }

    // Returns what the thread did since it last accounted.
    const Piece& end_segment(uint64_t site);
    // Returns false if the rest is left to the end of the segment. `is_polling`: in a loop that only waits.
    bool take_tick(const Targets& targets, Nanos weight, bool is_polling);

    // The wait in that piece was not ended by the run, so no other thread has paused for it. `look` is what the wait
    // counts for, if that was looked up, and `weight` how much of such waits the look stands for.
    void waited_externally(bool is_for_request = false, const Targets* look = nullptr, Nanos weight = 0);
    bool has_waited_externally() const { return own_delay_.has_value(); }
    // What the thread must go on waiting for, off the processor.
    Nanos owed_alone();
    void was_woken_after_all() { own_delay_.reset(); }

    void enter_credit();
    // Owes nothing from before now.
    void excuse();
    bool is_in_debt() const { return is_in_debt_; }
    // Takes the time since the last call as paid, and returns what is still owed. The thread must spin meanwhile.
    Nanos pause();

    void begin_segment(uint64_t site, Doing doing);
    void carry_on();

    uint32_t id() const { return id_; }
    uint64_t role() const { return role_; }
    // As of the last step.
    Nanos time() const { return since_; }
    Nanos delay() const { return delay_; }
    // Processor time that went on pauses.
    Nanos spun() const { return spun_; }

private:
    // In ticks.
    static constexpr uint32_t poll_memory = 64;

    struct Tick {
        Targets targets;
        Nanos weight;
    };

    void measure(bool is_tick);
    void split_off_head();
    void reckon(uint64_t end);
    void report_ticks(uint64_t end, Nanos length);
    int64_t selected_time(uint64_t end) const;
    int64_t selected_while_displaced();
    void forgive_up_to(Nanos level, Nanos idle);
    void forgive_after_move(Nanos level);
    Nanos idle_time() const;
    // Notes the processor. Returns whether the thread has moved, or another has accounted there meanwhile.
    bool take_turn();
    void sign_in();
    // How long a thread polls for depends on the experiment, so the shares of its segments say nothing.
    std::optional<Share> share_of(Route route) const {
        return ticks_since_poll_ < poll_memory && route.end != Route::external
                   ? std::nullopt
                   : shares_->find(experiment_.target, role_, route);
    }

    AccountHost* host_ = nullptr;
    Ledger* ledger_ = nullptr;
    const ShareTable* shares_ = nullptr;
    uint32_t id_ = 0;
    uint64_t role_ = any_role;
    Nanos period_ = 0;

    Experiment experiment_;
    Processor* processor_ = nullptr;
    uint32_t turn_ = 0;
    Nanos since_ = 0;
    Nanos delay_ = 0;
    Nanos spun_ = 0;
    Forecast forecast_;
    uint32_t ticks_since_poll_ = poll_memory;
    Nanos polled_ = 0;  // Idle time that has not been set against any debt yet.
    // Its processor time over the last few ticks, and the selected code's part of that.
    Nanos lately_ran_ = 0;
    int64_t lately_selected_ = 0;

    // The segment so far. Once it has outlasted its head, it starts again at each tick.
    Doing doing_ = Doing::code;
    uint64_t start_ = 0;
    bool is_tail_ = false;
    Nanos ran_ = 0;
    int64_t reckoned_ = 0;  // Selected time that has been credited.
    size_t tick_count_ = 0;

    // From the last piece, until it is entered.
    Piece piece_;
    bool has_moved_ = false;
    bool has_slept_ = false;
    bool is_in_debt_ = false;
    int64_t selected_ = 0;
    Nanos paused_from_ = 0;
    std::optional<Nanos> own_delay_;  // After a wait on the outside world.
    Nanos overslept_ = 0;

    Stopwatch stopwatch_;
    std::array<Tick, 8> ticks_;
};

}  // namespace fulcrum::wire
