#include "made_up/builder.h"

#include <cstring>

#include "recording/format.h"

namespace fulcrum::testing {

Builder::Builder(const std::string& mode) {
    writer_.write(recording::Start{.mode = mode, .command = {"./app"}, .host = "host", .period = ms});
    writer_.write(recording::Module{{}, 1, "/src/app", "0123"});
    writer_.write(recording::ModuleDetail{{}, 1, recording::Detail::lines});
    writer_.write(recording::File{{}, 1, "/src/app.c"});
}

Id Builder::frame(const std::string& function) {
    const auto [entry, is_new] = frames_.try_emplace(function, frames_.size() + 1);
    const Id id = entry->second;
    if (!is_new) return id;
    writer_.write(recording::Function{{}, id, function, 1, 1, 10 * id});
    writer_.write(recording::Frame{{}, id, 1, 0x1000 * uint64_t{id}});
    writer_.write(recording::FramePlaces{{}, id, {{id, 1, 10 * id}}});
    return id;
}

Id Builder::callable(const std::string& name, recording::CallableKind kind) {
    writer_.write(recording::Callable{{}, frame(name), kind, name});
    return frame(name);
}

Id Builder::site(const std::string& function) {
    writer_.write(recording::CallSite{{}, ++sites_, {frame(function)}});
    return sites_;
}

Id Builder::name(const std::string& text) {
    writer_.write(recording::Name{{}, ++names_, text});
    return names_;
}

Id Builder::thread(const std::string& name, uint32_t pid) {
    ++threads_;
    writer_.write(recording::Thread{{}, threads_, pid, 100 + threads_, name, "app", pid});
    return threads_;
}

Id Builder::stack(const Words& functions) {
    Id node = 0;
    for (const std::string& function : functions) {
        writer_.write(recording::StackNode{{}, node, frame(function)});
        node = ++nodes_;
    }
    return node;
}

void Builder::sample(Id thread, const Words& functions, Nanos from, Nanos to, recording::Activity activity) {
    const Id node = stack(functions);
    for (Nanos time = from; time < to; time += ms)
        writer_.write(recording::Sample{{}, thread, node, activity, time + ms, ms});
}

collect::StepWriter& Builder::lane_at(Id thread, Nanos time) {
    Calls& calls = calls_.try_emplace(thread, writer_, thread).first->second;
    calls.clock.now = time;
    return calls.lane;
}

void Builder::enter(Id thread, const std::string& function, Nanos time) {
    lane_at(thread, time).enter(frame(function));
}

void Builder::leave(Id thread, Nanos time) { lane_at(thread, time).leave(recording::Step::leave); }

void Builder::call(Id thread, const std::string& function, Nanos from, Nanos to) {
    enter(thread, function, from);
    leave(thread, to);
}

const Path& Builder::finish(Nanos duration, uint32_t status) {
    for (auto& [thread, calls] : calls_) calls.lane.flush();
    writer_.flush({{}, duration});
    writer_.finish({{}, true, status});
    return path_;
}

const Path& Builder::break_off() {
    for (auto& [thread, calls] : calls_) calls.lane.flush();
    writer_.flush({});
    const std::string bytes = contents(path_);
    size_t last = 0;
    recording::ChunkHeader header = {};
    for (size_t at = sizeof(recording::FileHeader); at < bytes.size(); at += sizeof header + header.size)
        std::memcpy(&header, &bytes[last = at], sizeof header);
    std::filesystem::resize_file(path_, last);
    return path_;
}

}  // namespace fulcrum::testing
