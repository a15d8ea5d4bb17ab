#include "collect/trace/awaits.h"

#include "collect/trace/traced_process.h"

namespace fulcrum::collect {

void Awaits::begin(uint32_t key, recording::Id thread, Nanos time) {
    // One that is dropped may never be heard of again.
    constexpr size_t most_waits = 1 << 20;
    if (waits_.size() == most_waits) waits_.clear();
    waits_[key] = {thread, time};
}

void Awaits::add_frame(uint32_t key, recording::Id frame) {
    constexpr size_t longest_chain = 64;
    const auto wait = waits_.find(key);
    if (wait != waits_.end() && wait->second.frames.size() < longest_chain) wait->second.frames.push_back(frame);
}

void Awaits::end(uint32_t key, Nanos time, Nanos recorded_since) {
    if (const auto wait = waits_.extract(key)) write(wait.mapped(), time, recorded_since, false);
}

void Awaits::cut(recording::Id thread, Nanos time, Nanos recorded_since) {
    for (const auto& [key, wait] : waits_) {
        if (wait.thread == thread) write(wait, time, recorded_since, true);
    }
}

void Awaits::forget(recording::Id thread) {
    std::erase_if(waits_, [=](const auto& one) { return one.second.thread == thread; });
}

void Awaits::write(const Wait& wait, Nanos time, Nanos recorded_since, bool is_cut) {
    const Nanos began = std::max(wait.began, recorded_since);
    if (!wait.frames.empty() && began <= time)
        writer_.write(recording::Await{{}, wait.thread, sites_.id_of(wait.frames), time, time - began, is_cut});
}

}  // namespace fulcrum::collect
