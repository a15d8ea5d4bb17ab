// The source of the heap profile: the blocks that the runtime picks, and their ends.
#pragma once

#include "collect/source.h"

namespace fulcrum::collect {

class HeapSampler final : public Source {
public:
    explicit HeapSampler(Run& run) : run_(run), recorder_(run.recorder) {}

    bool take(const RingEvent& event) override;

private:
    void take(const RingEvent& from, const wire::BlockTaken& event, std::string_view frames);
    void take(const RingEvent& from, const wire::BlockReleased& event, std::string_view rest);

    Run& run_;
    Recorder& recorder_;
};

}  // namespace fulcrum::collect
