// Saves copies of a recording made with --last: for `fulcrum save`, and after an incident. It must be the last source.
#pragma once

#include "collect/source.h"

namespace fulcrum::collect {

class FlightSaver final : public Source {
public:
    explicit FlightSaver(Run& run);

    void step(Nanos now, bool has_drained) override;
    void flush(Nanos now) override;
    void finish(const RunEnd& end) override;

private:
    void take_incidents(Nanos now);
    void save(Nanos now);

    Run& run_;
    Descriptor listener_;
    std::vector<Descriptor> askers_;
    std::vector<std::string> reasons_;
    std::optional<Nanos> wanted_since_;
    Nanos quiet_until_ = 0;
    unsigned unasked_copies_ = 0;
};

}  // namespace fulcrum::collect
