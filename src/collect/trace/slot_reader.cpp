#include "collect/trace/slot_reader.h"

#include <cstring>
#include <numeric>

namespace fulcrum::collect {
namespace {

using wire::Probe;
using wire::Slot;

constexpr uint64_t longest_burst = 512;

}  // namespace

bool SlotReader::is_ordered(uint32_t word, uint64_t stack) const {
    const Probe probe = wire::probe_of(word);
    const auto type = static_cast<wire::TraceEvent>(wire::id_of(word) >> wire::event_size_bits);
    // Messages are numbered by process, so their order matters only between its threads.
    const bool is_of_mpi = type >= wire::TraceEvent::mpi_began && type <= wire::TraceEvent::mpi_ended;
    if (probe == Probe::event && !(is_of_mpi && thread_ && process_.only_mpi_thread == thread_->id())) return true;
    if (probe == Probe::event) return !thread_->calls().is_current(stack);
    if (probe == Probe::return_address || probe >= Probe::calibration || !thread_) return false;
    return !thread_->calls().is_current(stack);
}

void SlotReader::take_piece(const Slot& slot) {
    // Pieces are left over when a signal handler jumps out from among them.
    constexpr ptrdiff_t most_left_over = 1 << 13;
    if (std::ssize(pieces_) > 2 * most_left_over) pieces_.erase(pieces_.begin(), pieces_.begin() + most_left_over);
    std::memcpy(pieces_.emplace_back().data(), &slot, Slot::piece_size);
}

std::optional<Nanos> SlotReader::read(const Bounds& bounds) {
    std::optional<Nanos> stopped_at;
    // Nothing that is sound fills more than the ring before its time passes the bound.
    for (const uint64_t end = position_ + wire::TraceRing::capacity; position_ < end && is_filled(position_);) {
        // So that a waiting writer need not wait for the whole ring to be read.
        if (position_ - released_ >= longest_burst) ring_.read.store(released_ = position_, std::memory_order_release);
        Slot& place = slot_at(position_);
        const Probe probe = wire::probe_of(place.word);
        if (probe == Probe::entry && thread_) {
            const size_t count =
                std::min(longest_burst, wire::TraceRing::capacity - position_ % wire::TraceRing::capacity);
            const size_t taken = thread_->calls().take_burst({&place, count}, clock_.scale(), bounds.all);
            position_ += taken;
            if (taken != 0) continue;
        }
        if (probe == Probe::piece) {
            take_piece(place);
            place.word = 0;
            ++position_;
            continue;
        }
        const Slot slot = place;
        const Nanos time = clock_.scale().time_of(slot.ticks());
        const uint64_t stack = slot.stack() + wire::pushed_of(slot.word);
        const bool is_later = time > bounds.all || (time > bounds.ordered && is_ordered(slot.word, stack));
        // A time far ahead is not one that a probe wrote.
        if (is_later && time < static_cast<Nanos>(clock_.scale().time) + 60 * second) {
            stopped_at = time;
            break;
        }
        place.word = 0;
        ++position_;
        if (is_later) {
            ++senseless_;
        } else {
            take(slot, stack, time, bounds.window_start);
        }
    }
    ring_.read.store(released_ = position_, std::memory_order_release);
    return stopped_at;
}

void SlotReader::take(const Slot& slot, uint64_t stack, Nanos time, Nanos window_start) {
    const Probe probe = wire::probe_of(slot.word);
    const uint32_t id = wire::id_of(slot.word);
    if (!thread_) return probe == Probe::event ? take_event(id, stack, time) : void();
    ThreadClock& clock = thread_->clock();
    CallStacks& calls = thread_->calls();
    if (probe == Probe::pause) {
        clock.overhead +=
            static_cast<uint64_t>(static_cast<double>(slot.stack()) * clock_.nanoseconds_per_tick() * 1000);
        return;
    }
    if (calls.expects()) calls.settle_expectation(probe == Probe::entry ? id : 0, stack);
    thread_->reach(time, window_start);
    clock.overhead += clock.probe_cost;
    if (probe == Probe::event) return take_event(id, stack, clock.now);
    if (is_ordered(slot.word, stack)) calls.switch_to(stack);
    switch (probe) {
        case Probe::entry: return calls.enter(id, stack);
        case Probe::exit: return calls.leave(stack);
        case Probe::resume: return calls.resume(stack);
        case Probe::return_address: return_address_ = slot.stack(); return;
        case Probe::tail: {
            const uint32_t watcher = process_.watcher_of(std::exchange(return_address_, 0));
            return calls.jump(id < functions_.next_id() ? id : 0, watcher != 0 && !functions_.is_throttled(watcher),
                              stack);
        }
        case Probe::library_call:
        case Probe::library_jump: return calls.enter_library(id, probe == Probe::library_call, stack);
        case Probe::calibration:
            if (calibration_.size() < wire::calibration_probes) calibration_.push_back(slot.ticks());
            return;
        default: ++senseless_;
    }
}

void SlotReader::take_event(uint32_t id, uint64_t stack, Nanos time) {
    const size_t size = id % (1U << wire::event_size_bits);
    const size_t count = (size + Slot::piece_size - 1) / Slot::piece_size;
    const size_t start = saturating_sub(pieces_.size(), count);
    const auto type = static_cast<wire::TraceEvent>(id >> wire::event_size_bits);
    if (count > pieces_.size() ||
        !handler_(*this, {type, time, stack, {reinterpret_cast<const char*>(pieces_.data() + start), size}}))
        ++senseless_;
    pieces_.resize(start);
}

// A signal handler that interrupts a probe writes after the probe's slot, and may never return to it.
bool SlotReader::skip_hole(Nanos now, bool writer_is_gone) {
    constexpr uint64_t widest_hole = 3;
    constexpr Nanos patience = 500 * millisecond;
    uint64_t width = 1;
    while (width <= widest_hole && !is_filled(position_ + width)) ++width;
    if (width > widest_hole || is_filled(position_)) return false;
    if (hole_.first != position_) hole_ = {position_, now};
    const bool is_crowded = is_filled(position_ + wire::TraceRing::capacity / 2);
    if (!writer_is_gone && !is_crowded && now < hole_.second + patience) return false;
    if (is_filled(position_)) return false;
    ++position_;
    ++senseless_;
    return true;
}

uint64_t SlotReader::take_lost() {
    return std::exchange(senseless_, 0) +
           (ring_.lost.load(std::memory_order_relaxed) != 0 ? ring_.lost.exchange(0) : 0);
}

std::optional<uint32_t> SlotReader::take_calibration() {
    if (calibration_.size() < wire::calibration_probes) return std::nullopt;
    std::vector<uint64_t> gaps = std::exchange(calibration_, {});
    std::adjacent_difference(gaps.begin(), gaps.end(), gaps.begin());
    // The first are cold, and some meet an interrupt. The clock may move in steps, so a median would not do.
    gaps.erase(gaps.begin(), gaps.begin() + wire::calibration_probes / 4);
    std::ranges::sort(gaps);
    gaps.resize(gaps.size() * 19 / 20);
    const double mean =
        static_cast<double>(std::accumulate(gaps.begin(), gaps.end(), uint64_t{0})) / static_cast<double>(gaps.size());
    return static_cast<uint32_t>(std::min(mean * clock_.nanoseconds_per_tick() * 1000, 1e9));
}

void SlotReader::reset() {
    constexpr uint64_t widest_leftover = 8;
    for (uint64_t i = 0; i < widest_leftover || is_filled(position_ + i); ++i) slot_at(position_ + i).word = 0;
    ring_.read = 0;
}

}  // namespace fulcrum::collect
