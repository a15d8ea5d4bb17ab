// Pairs sends with receives, in whichever order they are met.
#pragma once

#include <unordered_map>
#include <utility>

#include "analysis/mpi/mpi_listener.h"

namespace fulcrum::analysis {

class Messages {
public:
    struct Half {
        MpiCall call;
        uint64_t detail = 0;  // A send's bytes, or a receive's place in `waits_`.
        // When a receive was posted. For a send, until when its call may have been waiting for just that.
        Nanos moment = 0;
        uint32_t number = 0;
        bool is_probe = false;
        bool is_done = false;
        bool goes_on = false;  // A send that another call completes.
    };

    // In order of number.
    struct Halves {
        std::vector<Half> all;
        size_t first = 0;
    };

    // From one rank to another, on one channel.
    struct Line {
        Halves sends;
        Halves receives;
        // Of sends that go on: the calls that completed them, and the receives that they were paired with.
        Halves send_ends;
        Halves posts;
    };

    explicit Messages(MpiListener& listener) : listener_(listener) {}

    // It lasts until `tidy`.
    Line& line_of(const Party& party, const recording::MpiChannel& channel) { return lines_[key_of(party, channel)]; }
    void tidy(const Party& party, const recording::MpiChannel& channel);

    // `is_alone`: the call did nothing else.
    void send(Line& line, uint32_t number, const MpiCall& call, uint64_t bytes, bool is_alone, bool goes_on);
    void end_send(Line& line, uint32_t number, const MpiCall& call);
    void receive(Line& line, uint32_t number, const MpiCall& call, Nanos posted, bool is_probe);
    void end_call() {
        if (current_wait_ != 0) release(std::exchange(current_wait_, 0));
    }
    void finish();

private:
    // A call that receives or completes, until all of its peers are known.
    struct Wait {
        MpiCall call;
        MpiCall latest;
        uint32_t unknown = 0;
        Nanos until = 0;
        WaitKind kind = WaitKind::late_sender;

        void note(const MpiCall& peer, Nanos moment, WaitKind as);
    };

    using Key = std::pair<uint64_t, uint64_t>;

    struct KeyHash {
        size_t operator()(const Key& key) const { return key.first * 0x9e3779b97f4a7c15 + key.second; }
    };

    static Key key_of(const Party& party, const recording::MpiChannel& channel);
    static Half* find(Halves& halves, uint32_t number);
    static void add(Halves& halves, const Half& half);
    void drop_front(Halves& halves, Nanos matched_at, bool of_receives);
    void pair(Line& line, const Half& send, const Half& receive);
    void pair_end(size_t wait, const Half& receive);
    size_t add_to_wait(const MpiCall& call);
    void release(size_t wait);

    MpiListener& listener_;
    std::unordered_map<Key, Line, KeyHash> lines_;
    std::vector<Wait> waits_ = {{}};
    std::vector<size_t> free_waits_;
    size_t current_wait_ = 0;
};

}  // namespace fulcrum::analysis
