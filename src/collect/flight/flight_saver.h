// Saves copies of a recording made with --last: for `fulcrum save`, and after an incident. It must be the last source.
#pragma once

#include "collect/source.h"

namespace fulcrum::collect {

class FlightSaver final : public Source {
public:
    FlightSaver(Run& run, std::vector<Source*> others);

    void step(Nanos now, bool has_drained) override;
    void flush(Nanos now) override;
    void finish(const RunEnd& end) override;

private:
    void take_incidents(Nanos now);
    void save(Nanos now);

    Run& run_;
    std::vector<Source*> others_;
    Descriptor listener_;
    std::vector<Descriptor> askers_;
    std::vector<std::string> reasons_;
    std::optional<Nanos> wanted_since_;
    // By the kind of incident.
    struct Allowance {
        Nanos quiet_until = 0;
        unsigned copies_left = 20;
    };
    std::array<Allowance, 2> allowances_;
    uint64_t passed_over_ = 0;
};

}  // namespace fulcrum::collect
