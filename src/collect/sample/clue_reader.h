// Works out from a thread's registers and its code what it was doing at a sample: which system call, on which memory.
#pragma once

#include <unordered_map>

#include "binary/sampled_code.h"
#include "collect/registry/registry.h"

namespace fulcrum::collect {

// From a wire::ChannelNamed or a wire::Glimpse.
std::string name_of_descriptor(std::string_view bytes, bool is_address);

class ClueReader {
public:
    explicit ClueReader(Recorder& recorder) : recorder_(recorder) {}

    // For a thread that runs. `descriptor` is the name that came with the glimpse.
    recording::Clues of_sample(Process& process, const Stack& stack, const wire::Glimpse& glimpse, bool in_kernel,
                               std::string_view descriptor = {});
    recording::Clues of_wait(Process& process, Thread& thread, const BlockedAt& at);

private:
    const binary::SampledCode& examine(recording::Id frame);
    recording::Id name_of_call(long number);
    recording::Id name_of_target(int tid, uint64_t descriptor);
    // A long run may meet ever new files and peers, which must not use up the names of the recording.
    bool has_room_for_target() const { return recorder_.name_count() < 20'000; }
    // Counts a sighting of data, and is true once: when it has been seen often enough to be worth a name.
    bool has_become_common(const Process& process, uint64_t address);
    // False if it is not static.
    void name_lock(const Process& process, uint64_t address);
    bool name_static_data(const Process& process, uint64_t address);

    Recorder& recorder_;
    std::unordered_map<recording::Id, binary::SampledCode> by_frame_;
    std::map<std::pair<int, uint64_t>, uint64_t> data_counts_;
    uint64_t data_total_ = 0;
};

}  // namespace fulcrum::collect
