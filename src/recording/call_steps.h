// The inside of a CallBlock: two lists of LEB128 numbers, kept apart because they compress differently.
//
// `steps` has a Step for each thing that happened; `enter` plus a frame is a call. `times` has a number for each step
// but `annotate`. For `overhead` it is nanoseconds of the profiler's, to take out of the time up to the next step. For
// the others it is 0 if the step came with the one before; otherwise a probe ran, and it is one more than the
// nanoseconds since. `resume` is followed by its frame in `steps`, and in `times` by one more than how long the
// call had run (0 if that is not known) and by the time since it began.
#pragma once

#include "recording/codec.h"

namespace fulcrum::recording {

enum class Step : uint8_t {
    leave,
    cut,      // The call went on, unseen.
    jump,     // It went on in code that has no probes, and its end was not seen.
    suspend,  // Its coroutine was switched away from.
    resume,
    rejoin,  // A call that began while nothing was recorded. Its frame follows.
    overhead,
    annotate,  // Gives the block's next annotation to the innermost region.
    enter,
};

inline char* put_number(char* place, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *place++ = static_cast<char>(number | 0x80);
    *place++ = static_cast<char>(number);
    return place;
}

// Room is made once for many numbers, since this runs for every call.
class StepBuffer {
public:
    static constexpr size_t capacity = 64 * size_t{1024};

    StepBuffer() = default;
    StepBuffer(const StepBuffer& other) : bytes_(other.bytes_) { point_after(other.size()); }
    StepBuffer(StepBuffer&& other) noexcept { swap(other); }
    StepBuffer& operator=(StepBuffer other) noexcept {
        swap(other);
        return *this;
    }
    ~StepBuffer() = default;

    void add(uint64_t number) { next_ = put_number(next_, number); }
    void append(const StepBuffer& other) {
        for (const char* byte = other.bytes_.data(); byte != other.next_; ++byte) *next_++ = *byte;
    }
    void clear() { next_ = bytes_.data(); }

    // Starts small, since most threads say little.
    void make_room(size_t numbers = 4) {
        constexpr size_t longest_number = 10;
        if (static_cast<size_t>(end_ - next_) >= numbers * longest_number) return;
        const size_t used = size();
        bytes_.resize(2 * used + numbers * longest_number);
        point_after(used);
    }

    // For a caller that puts numbers itself.
    char*& next() { return next_; }

    size_t size() const { return next_ - bytes_.data(); }

    std::string take() {
        std::string taken(bytes_.data(), next_);
        next_ = bytes_.data();
        return taken;
    }

private:
    void point_after(size_t used) {
        next_ = bytes_.data() + used;
        end_ = bytes_.data() + bytes_.size();
    }

    void swap(StepBuffer& other) noexcept {
        bytes_.swap(other.bytes_);
        std::swap(next_, other.next_);
        std::swap(end_, other.end_);
    }

    std::vector<char> bytes_;
    char* next_ = nullptr;
    char* end_ = nullptr;
};

// Gives 0 past the end.
class NumberReader {
public:
    explicit NumberReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

    bool more() const { return next_ != end_; }

    [[gnu::always_inline]] uint64_t next() {
        if (next_ != end_ && static_cast<uint8_t>(*next_) < 0x80) [[likely]]
            return static_cast<uint8_t>(*next_++);
        uint64_t number = 0;
        for (unsigned shift = 0; next_ != end_; shift += 7) {
            const auto byte = static_cast<uint8_t>(*next_++);
            number |= uint64_t{byte & 0x7fU} << shift % 64;
            if (byte < 0x80) [[likely]]
                break;
        }
        return number;
    }

private:
    const char* next_;
    const char* end_;
};

struct ReadStep {
    Step kind = Step::leave;
    uint64_t frame = 0;
    // As they are stored.
    uint64_t time = 0;
    uint64_t ran = 0;
    uint64_t since_began = 0;

    bool opens() const { return kind == Step::enter || kind == Step::resume || kind == Step::rejoin; }
    bool closes() const { return kind <= Step::suspend; }
    Nanos passed() const { return kind != Step::overhead ? saturating_sub(time, 1) : 0; }
};

class StepReader {
public:
    explicit StepReader(const CallBlock& block) : steps_(block.steps), times_(block.times) {}

    bool more() const { return steps_.more(); }

    [[gnu::always_inline]] ReadStep next() {
        constexpr auto enter = static_cast<uint64_t>(Step::enter);
        const uint64_t number = steps_.next();
        if (number >= enter) return {Step::enter, number - enter, times_.next()};
        ReadStep step = {static_cast<Step>(number)};
        if (step.kind != Step::annotate) step.time = times_.next();
        if (step.opens()) step.frame = steps_.next();
        if (step.kind == Step::resume) step.ran = times_.next(), step.since_began = times_.next();
        return step;
    }

private:
    NumberReader steps_;
    NumberReader times_;
};

}  // namespace fulcrum::recording
