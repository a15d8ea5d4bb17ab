#include "collect/trace/regions.h"

#include <fmt/core.h>

namespace fulcrum::collect {
namespace {

// A push that is never popped, in a loop, must not take memory without end.
constexpr size_t deepest = 1024;

}  // namespace

void Regions::push(std::string_view name, bool guarded, wire::Category category) {
    if (open_.size() == deepest) {
        if (too_deep_++ == 0)
            warn(fmt::format("Region \"{}\" is nested over {} deep, and is left out from there. Is a pop missing?",
                             name, deepest));
        return;
    }
    open_.push_back({std::string(name), guarded});
    steps_.enter(recorder_.named_frame(recording::CallableKind::region, name, category));
}

void Regions::pop(std::string_view name, bool guarded) {
    if (too_deep_ != 0) return static_cast<void>(--too_deep_);
    const auto found = std::find_if(open_.rbegin(), open_.rend(),
                                    [&](const Open& open) { return guarded ? open.guarded : open.name == name; });
    if (found == open_.rend()) {
        if (!guarded && !inherits_)
            warn(fmt::format("Region \"{}\" was popped, but is not open in that thread. The pop was ignored.", name));
        return;
    }
    if (found != open_.rbegin())
        warn(fmt::format("Region \"{}\" was popped while \"{}\" was still open inside it. Both end there.", found->name,
                         open_.back().name));
    for (auto count = found - open_.rbegin() + 1; count > 0; --count) {
        open_.pop_back();
        steps_.leave(recording::Step::leave);
    }
}

void Regions::annotate(recording::Annotation annotation, std::string_view name) {
    if (open_.empty() && !inherits_)
        warn(fmt::format("Annotation \"{}\" was made outside any region, and was dropped. Push one first.", name));
    if (open_.empty()) return;
    std::set<recording::Id>& names = open_.back().annotated;
    if (names.size() == recording::most_annotations && !names.contains(annotation.name)) {
        return recorder_.warn(
            "regions with too many annotations",
            fmt::format("Region \"{}\" has annotations of over 4,096 names, and the later ones were dropped.",
                        open_.back().name));
    }
    names.insert(annotation.name);
    steps_.annotate(std::move(annotation));
}

void Regions::end_thread(bool expected) {
    for (; !open_.empty(); open_.pop_back()) {
        if (!expected && !open_.back().guarded)
            warn(fmt::format("Region \"{}\" was never popped, so it ends with its thread.", open_.back().name));
        steps_.leave(recording::Step::cut);
    }
}

}  // namespace fulcrum::collect
