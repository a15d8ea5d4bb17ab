// Adds up the devices' work, finds their idle gaps, and what the host did in each.
#pragma once

#include <unordered_map>

#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class DeviceTotals final : public Analysis {
public:
    explicit DeviceTotals(const Symbols& symbols) : symbols_(symbols) {}

    Events begin_recording(const Recording& recording) override;
    void library_call(const LibraryCall& call) override;
    void device_work(const DeviceWork& work) override;
    void enter(const Call& call) override { pass(call.thread, call.began).calls.push_back(call.function); }
    void leave(const Call& call) override { pass(call.thread, call.ended).calls.pop_back(); }
    void end_recording(const Recording& recording) override;
    void finish(Profile& profile) override;

private:
    struct Gap {
        Nanos began;
        Nanos ended;
        Device* device;
        std::optional<uint32_t> launcher;
        uint32_t site;
        // As in Boyer and Moore's majority vote.
        uint32_t function = 0;
        Nanos lead = 0;
    };
    struct Launcher {
        std::vector<Gap*> gaps;
        size_t first = 0;
        std::vector<uint32_t> calls = {0};
        Nanos time = 0;
    };

    void hand_out_gaps();
    Launcher& pass(uint32_t thread, Nanos now);
    CodePlace place_of(uint32_t function) const;

    const Symbols& symbols_;
    Devices devices_;
    std::map<Device*, Nanos> busy_until_;
    std::vector<Gap> gaps_;
    Nanos shortest_gap_ = 1;
    bool gaps_are_handed_out_ = false;
    std::unordered_map<uint32_t, Launcher> launchers_;
    std::map<std::pair<Device*, uint32_t>, Nanos> idle_during_;  // By function.
};

}  // namespace fulcrum::analysis
