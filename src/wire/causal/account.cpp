#include "wire/causal/account.h"

namespace fulcrum::wire {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

// In periods. The head of a segment is credited by its class, and the rest by its own ticks.
constexpr Nanos head_length = 4;
// A thread that another has woken runs within this, if it has a processor.
constexpr Nanos longest_wake_up = 300 * microsecond;
// About what a sleep overruns by.
constexpr Nanos shortest_sleep = 60 * microsecond;
// At a speed-up of 100% the debt may grow as fast as it is paid.
constexpr Nanos longest_pause = 100 * millisecond;
constexpr Nanos longest_sleep = second;
// Less is within the rounding of a forecast.
constexpr Nanos smallest_debt = 200;

void add(std::atomic<Nanos>& total, Nanos amount) {
    if (amount != 0) total.store(total.load(relaxed) + amount, relaxed);
}

}  // namespace

void Account::open(AccountHost& host, Ledger& ledger, const ShareTable& shares, uint32_t id, uint64_t role,
                   Nanos period) {
    host_ = &host;
    ledger_ = &ledger;
    shares_ = &shares;
    id_ = id;
    role_ = role != any_role ? role : 1;
    period_ = period;
    experiment_ = ledger.experiment();
    stopwatch_.reset(host);
    take_turn();
    since_ = host.now();
    forgive_up_to(std::max(ledger.handed_over(since_), saturating_sub(ledger.global(since_), longest_wake_up)),
                  idle_time());
    sign_in();
    begin_segment(Route::anywhere, Doing::code);
}

void Account::measure(bool is_tick) {
    const Nanos now = host_->now();
    if (forecast_) ledger_->withdraw(std::exchange(forecast_, {}));
    if (processor_->claimant.load(relaxed) == id_) processor_->claimed_until.store(0, relaxed);
    const bool is_shared = take_turn();
    if (const Forecast left = processor_->forecast.load(relaxed)) {
        ledger_->withdraw(left);
        processor_->forecast.store({}, relaxed);
    }
    const Experiment before = std::exchange(experiment_, ledger_->experiment());
    if (experiment_.target != before.target || before.percent == 0) {
        reckoned_ = selected_time(Route::anywhere);
        lately_ran_ = lately_selected_ = 0;
    }

    const Nanos began = std::exchange(since_, now);
    const Nanos elapsed = saturating_sub(now, began);
    if (began < ledger_->phase_began()) polled_ = 0;
    if (began < ledger_->lit_at()) {
        stopwatch_.reset(*host_);
        piece_ = {};
        ran_ = tick_count_ = reckoned_ = 0;
        doing_ = Doing::code;
        start_ = Route::anywhere;
        is_tail_ = false;
        return excuse();
    }
    if (doing_ == Doing::spinning) {
        stopwatch_.spun(elapsed);
        piece_ = {.waited = elapsed};
    } else if (doing_ == Doing::call) {
        piece_ = stopwatch_.call(*host_, start_, elapsed, is_shared, is_tick);
    } else {
        piece_ = stopwatch_.code(*host_, elapsed, is_shared, is_tick);
    }
    add(processor_->ran, piece_.ran);
    add(processor_->displaced, piece_.displaced);
    ran_ += piece_.ran - piece_.displaced;
    if (!is_tail_ && ran_ > head_length * period_) split_off_head();
}

// The head has a fixed length, so that its ticks and the time that they stand for match exactly.
[[gnu::noinline]] void Account::split_off_head() {
    const Nanos head = head_length * period_;
    const Nanos rest = std::exchange(ran_, head) - head;
    reckon(Route::onward);
    report_ticks(Route::onward, head);
    start_ = Route::tail_of(start_);
    is_tail_ = true;
    ran_ = rest;
}

// A class that is known stands in for the ticks. In a tail, and in a class that is not known, each tick corrects it.
int64_t Account::selected_time(uint64_t end) const {
    if (experiment_.percent == 0 || doing_ == Doing::spinning) return 0;
    const std::optional<Share> known = share_of({start_, is_tail_ ? Route::next_tick : end});
    const Share share = known && !known->waits ? *known : Share{};
    auto time = static_cast<int64_t>(share.of(ran_));
    for (size_t i = 0; i < std::min(tick_count_, ticks_.size()) && (is_tail_ || !known); ++i) {
        const Tick& tick = ticks_[i];
        time += static_cast<int64_t>((tick.targets.has(experiment_.target) ? tick.weight : 0) - share.of(tick.weight));
    }
    return time;
}

void Account::reckon(uint64_t end) {
    const int64_t time = selected_time(end);
    selected_ += time - std::exchange(reckoned_, time);
}

void Account::report_ticks(uint64_t end, Nanos length) {
    for (size_t i = 0; i < std::min(tick_count_, ticks_.size()); ++i) {
        if (ticks_[i].weight != 0) host_->report({role_, {start_, end}, ticks_[i].weight, length}, ticks_[i].targets);
    }
    ran_ = tick_count_ = reckoned_ = 0;
}

const Piece& Account::end_segment(uint64_t site) {
    measure(false);
    reckon(site);
    report_ticks(site, ran_);
    if (piece_.waited_for_disk) waited_externally();
    return piece_;
}

bool Account::take_tick(const Targets& targets, Nanos weight, bool is_polling) {
    // It comes as the call returns, and only the wrapper can tell what the call waited for.
    if (doing_ == Doing::call && tick_count_ == 0 && !is_tail_) {
        ticks_[tick_count_++] = {targets, weight};
        return false;
    }
    measure(true);
    ticks_since_poll_ = is_polling ? 0 : std::min(ticks_since_poll_ + 1, poll_memory);
    // Ticks only sample the waits, so their time is kept for a while to even that out.
    polled_ = ticks_since_poll_ < poll_memory
                  ? std::min(polled_ + (is_polling ? weight + piece_.displaced : 0), 2 * head_length * period_)
                  : 0;
    if (const size_t index = tick_count_; index < ticks_.size()) {
        ticks_[index] = {targets, weight};
        tick_count_ = index + 1;
    }
    reckon(Route::anywhere);
    if (is_tail_) report_ticks(Route::next_tick, period_);
    if (piece_.waited_for_disk) waited_externally();
    return true;
}

[[gnu::noinline]] void Account::waited_externally(bool is_for_request, const Targets* look, Nanos weight) {
    add(processor_->outside, piece_.waited);
    const Route route = {start_, Route::external};
    if (look != nullptr) host_->report({role_, route, weight, piece_.waited}, *look);
    if (experiment_.check == Check::pause_running || (is_for_request && experiment_.spares_arrivals)) return excuse();
    const std::optional<Share> known = weight == piece_.waited ? std::nullopt : share_of(route);
    const Nanos selected = known ? known->of(piece_.waited) : look && look->has(experiment_.target) ? weight : 0;
    // A wait that began in an earlier phase is credited only for this one.
    const Nanos counted = std::min(selected, saturating_sub(since_, ledger_->phase_began()));
    own_delay_ =
        std::max(delay_, ledger_->oldest_debt()) + counted * std::min<unsigned>(experiment_.percent, 100) / 100;
    if (ledger_->in_force(since_)) ledger_->raise(*own_delay_, since_);
    *own_delay_ += std::exchange(overslept_, 0);
    paused_from_ = since_;
}

Nanos Account::owed_alone() {
    if (!own_delay_) return 0;
    const Nanos now = host_->now();
    const Nanos debt = saturating_sub(ledger_->global(now), *own_delay_ + (now - paused_from_));
    if (debt < shortest_sleep || now > paused_from_ + longest_sleep || !ledger_->in_force(now)) return 0;
    stopwatch_.slept();
    has_slept_ = true;
    return std::min(debt - shortest_sleep / 2, longest_sleep);
}

// Since a thread of the run last had the processor, less what this one ran.
Nanos Account::idle_time() const {
    const Nanos busy_until = std::max(processor_->seen_at.load(relaxed), processor_->claimed_until.load(relaxed));
    return saturating_sub(since_, busy_until + piece_.ran);
}

// An idle processor has as good as paused, but for no longer than it was idle: its virtual time never runs backwards.
void Account::forgive_up_to(Nanos level, Nanos idle) {
    const Nanos behind = saturating_sub(level, processor_->delay.load(relaxed));
    add(processor_->delay, std::min(behind, idle));
}

// The thread that it has replaced may have run for a period or so, and not have accounted yet.
void Account::forgive_after_move(Nanos level) {
    if (idle_time() > 2 * period_) forgive_up_to(level, idle_time());
}

void Account::excuse() {
    since_ = host_->now();
    piece_.waited = 0;
    own_delay_.reset();
    forgive_up_to(ledger_->global(since_), UINT64_MAX);
}

// Time that other programs take is the price of the thread's last turn, wherever in its code that turn ends. It often
// ends just after a hand-over, whose reading of the processor's clock lets the scheduler in.
int64_t Account::selected_while_displaced() {
    lately_ran_ += piece_.ran - piece_.displaced;
    lately_selected_ += selected_;
    const auto selected =
        static_cast<Nanos>(std::clamp<int64_t>(lately_selected_, 0, static_cast<int64_t>(lately_ran_)));
    const Nanos share = piece_.displaced != 0 ? scaled(piece_.displaced, selected, lately_ran_) : 0;
    if (lately_ran_ > head_length * period_) {
        lately_ran_ /= 2;
        lately_selected_ /= 2;
    }
    return static_cast<int64_t>(share);
}

void Account::enter_credit() {
    if (std::exchange(has_slept_, false)) {
        since_ = host_->now();
        take_turn();
        piece_.waited += since_ - paused_from_;
    }
    const Nanos global = ledger_->global(since_);
    if (own_delay_) {
        // What a sleep cannot pay exactly is left to the processor, or to the next wait.
        const Nanos paid = *std::exchange(own_delay_, std::nullopt) + (since_ - paused_from_);
        overslept_ = std::min(saturating_sub(paid, global), 4 * shortest_sleep);
        forgive_up_to(std::clamp(paid, saturating_sub(global, shortest_sleep), global), idle_time());
    } else if (piece_.waited != 0 && global > processor_->delay.load(relaxed)) {
        // The time that it takes to wake is no shorter in a faster program, so the thread owes from when it was woken.
        const Nanos level = doing_ == Doing::code
                                ? ledger_->global_at(since_ - piece_.ran, since_)
                                : std::max(ledger_->handed_over(since_), saturating_sub(global, longest_wake_up));
        forgive_up_to(std::min(level, delay_ + piece_.waited), idle_time());
    } else if (has_moved_) {
        forgive_after_move(ledger_->global_at(since_ - piece_.ran, since_));
    }
    selected_ += selected_while_displaced();
    const int64_t credit = std::exchange(selected_, 0) * std::min<int64_t>(experiment_.percent, 100) / 100;
    if (credit != 0 && ledger_->in_force(since_)) {
        const auto before = static_cast<int64_t>(processor_->delay.load(relaxed));
        processor_->delay.store(std::max<int64_t>(before + credit, 0), relaxed);
    }
    if (polled_ != 0) {
        const Nanos forgiven = std::min(polled_, saturating_sub(global, processor_->delay.load(relaxed)));
        add(processor_->delay, forgiven);
        polled_ -= forgiven;
    }
    sign_in();
    ledger_->raise(delay_, since_);
    is_in_debt_ = global >= delay_ + smallest_debt;
    paused_from_ = 0;
}

bool Account::take_turn() {
    has_moved_ = std::exchange(processor_, &ledger_->processor(host_->processor())) != processor_;
    const uint32_t turns = processor_->turns.load(relaxed);
    processor_->turns.store(turns + 1, relaxed);
    return std::exchange(turn_, turns + 1) != turns || has_moved_;
}

void Account::sign_in() {
    if (processor_->seen_at.load(relaxed) < since_) processor_->seen_at.store(since_, relaxed);
    delay_ = processor_->delay.load(relaxed);
}

Nanos Account::pause() {
    if (paused_from_ != 0) {
        const Nanos now = host_->now();
        const Nanos step = saturating_sub(now, std::exchange(since_, now));
        const bool is_shared = take_turn();
        const Nanos debt = saturating_sub(ledger_->global(now), processor_->delay.load(relaxed));
        piece_ = {};
        if (has_moved_) {
            forgive_after_move(std::min(ledger_->global(now), delay_ + step));
        } else if (!is_shared) {
            // If another program took the processor for longer than the debt, everyone else now owes the rest.
            const bool overshot = debt != 0 && step > debt + shortest_sleep;
            add(processor_->delay, overshot ? std::min(step, longest_pause) : std::min(step, debt));
        }
        const Nanos spun = step < shortest_sleep ? step : 0;
        stopwatch_.spun(spun);
        add(processor_->spun, spun);
        spun_ += spun;
        sign_in();
    }
    const Nanos debt = saturating_sub(ledger_->global(since_), delay_);
    if (debt >= smallest_debt && ledger_->in_force(since_)) {
        if (paused_from_ == 0) paused_from_ = since_;
        if (since_ < paused_from_ + longest_pause) return debt;
    }
    if (std::exchange(paused_from_, 0) != 0) ledger_->raise(delay_, since_);
    return 0;
}

void Account::begin_segment(uint64_t site, Doing doing) {
    doing_ = doing;
    start_ = site;
    is_tail_ = false;
    if (doing == Doing::call) stopwatch_.before_call(*host_, site, since_);
    carry_on();
}

// Threads beside this one must pause while the selected code runs, and not only once it has been credited.
void Account::carry_on() {
    if (doing_ == Doing::code && !stopwatch_.blocks_unseen() && processor_->claimed_until.load(relaxed) < since_) {
        processor_->claimant.store(id_, relaxed);
        processor_->claimed_until.store(since_ + 2 * period_, relaxed);
    }
    if (experiment_.percent == 0 || doing_ == Doing::spinning) return;
    const std::optional<Share> share = share_of({start_, Route::anywhere});
    const unsigned percent = share ? share->of(std::min<unsigned>(experiment_.percent, 100)) : 0;
    if (percent == 0) return;
    // Too much is only a pause for all, but a thread that runs ahead of its time may get the order of events wrong.
    const Nanos length = share->waits ? 2 * share->length : std::min(2 * share->length, 2 * period_);
    forecast_ = Forecast(since_, delay_, percent, length, doing_ == Doing::call);
    if (!ledger_->post(forecast_, since_)) forecast_ = {};
    if (!share->waits) processor_->forecast.store(forecast_, relaxed);
}

}  // namespace fulcrum::wire
