// The source of the sampled functions' machine code.
#pragma once

#include "collect/source.h"

namespace fulcrum::collect {

class CodeLister final : public Source {
public:
    explicit CodeLister(Run& run) : recorder_(run.recorder) {}

    // Now and then too, for a recording that is cut short.
    void flush(Nanos now) override {
        if (now < recorder_.origin() + next_) return;
        recorder_.list_code(false);
        next_ *= 2;
    }
    void finish(const RunEnd& /*end*/) override { recorder_.list_code(true); }

private:
    Recorder& recorder_;
    Nanos next_ = 4 * second;
};

}  // namespace fulcrum::collect
