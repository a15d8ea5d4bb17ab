// One thread's open regions. They nest among themselves, apart from calls, since one may end in another function.
#pragma once

#include <set>

#include "collect/recorder.h"
#include "collect/trace/step_writer.h"

namespace fulcrum::collect {

class Regions {
public:
    Regions(Recorder& recorder, StepWriter& steps) : recorder_(recorder), steps_(steps) {}

    void push(std::string_view name, bool guarded, wire::Category category);
    void pop(std::string_view name, bool guarded);
    void annotate(recording::Annotation annotation, std::string_view name);

    // `expected`: the thread had no chance to pop them.
    void end_thread(bool expected);

    // A forked child may pop what its parent pushed.
    void allow_inherited() { inherits_ = true; }

private:
    struct Open {
        std::string name;
        bool guarded;
        std::set<recording::Id> annotated = {};
    };

    void warn(const std::string& text) { recorder_.warn("unbalanced regions", text); }

    Recorder& recorder_;
    StepWriter& steps_;
    std::vector<Open> open_;
    size_t too_deep_ = 0;
    bool inherits_ = false;
};

}  // namespace fulcrum::collect
