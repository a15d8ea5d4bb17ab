#include "collect/recorder.h"

#include <fmt/format.h>

#include "base/clock.h"

namespace fulcrum::collect {

using recording::Id;
using recording::Label;

Recorder::Recorder(const std::string& path, const std::string& runtime_path, Symbolizer::Listener listener)
    : writer_(path),
      modules_(writer_, runtime_path),
      symbolizer_(writer_, std::move(listener)),
      origin_(read_clock()) {}

void Recorder::open_window(Nanos start) { window_start_ = start; }

void Recorder::close_window(Nanos now) {
    recorded_before_window_ += saturating_sub(now, std::exchange(window_start_, UINT64_MAX));
}

Id Recorder::frame(const Module& module, uint64_t address) {
    if (module.is_runtime) return 0;
    if (module.id >= module_uses_.size()) module_uses_.resize(module.id + 1);
    Id& id = module_uses_[module.id].frames[address];
    if (id == 0) {
        id = ++frame_count_;
        frames_.resize(id + 1);
        frames_[id] = {&module, address};
        writer_.write(recording::Frame{{}, id, module.id, address, Label::none});
        symbolizer_.request({id, &module, address});
    }
    return id;
}

Id Recorder::frame(const Module* module, wire::Frame code, JitFrames& jit) {
    if (module != nullptr) return frame(*module, code.address);
    if (!wire::is_interpreted_java(code)) code.module = 0;
    const Nanos now = read_clock();
    const uint64_t version = jit.names().version(now);
    JitFrames::Known& known = jit.by_frame[std::bit_cast<uint64_t>(code)];
    if (std::exchange(known.version, version) == version && known.frame != 0) return known.frame;
    const uint64_t identity = jit.names().identity_at(code, now);
    if (identity != 0 && identity == known.identity && !known.places.empty()) return known.frame;
    std::vector<binary::JitPlace> places = jit.names().places_at(code, now);
    // A JIT puts new code where old code was. With no name at all, the process has most likely just ended.
    if (known.frame == 0 || (!known.places.empty() && !places.empty() && places != known.places)) {
        known = {++frame_count_, version, 0, {}};
        writer_.write(recording::Frame{{}, known.frame, 0, code.address, Label::none});
        unnamed_jit_frames_[jit.shared_names][known.frame] = code;
    }
    known.identity = identity;
    if (known.places.empty() && !places.empty()) {
        unnamed_jit_frames_[jit.shared_names].erase(known.frame);
        name_jit_frame(known.frame, jit.pid, known.places = std::move(places));
    }
    return known.frame;
}

void Recorder::name_jit_frame(Id frame, int pid, std::vector<binary::JitPlace> places) {
    if (places.empty()) return;
    symbolizer_.run([this, frame, pid, places = std::move(places)](CatalogWriter& catalog) {
        recording::FramePlaces record = {{}, frame, {}};
        for (const binary::JitPlace& one : places) {
            const binary::SourceFunction function = {one.function, one.file, one.first_line};
            const binary::Place place = {&function, one.file, one.line};
            record.places.push_back(catalog.define(nullptr, place));
            if (is_own_file_of(pid, one.file)) catalog.keep_source(nullptr, place);
        }
        writer_.write(record);
    });
}

void Recorder::name_late_jit_frames(bool is_over) {
    std::erase_if(unnamed_jit_frames_, [&](const auto& entry) {
        const auto& [names, frames] = entry;
        if (!is_over && names.use_count() > 1) return false;
        const Nanos later = read_clock() + second;
        names->version(later);
        for (const auto& [frame, code] : frames) name_jit_frame(frame, names->pid(), names->places_at(code, later));
        return true;
    });
}

Id Recorder::frame(const PythonFunction& function, uint32_t instruction, int attached_pid) {
    const uint32_t line = function.line_at(instruction);
    Id& id = python_frames_[uint64_t{function.number} << 32 | line];
    if (id != 0) return id;
    const Module& module = modules_.python();
    writer_.write(recording::Frame{{}, id = ++frame_count_, module.id, function.number, Label::none});
    symbolizer_.run([this, &module, &function, id, line, attached_pid](CatalogWriter& catalog) {
        const binary::SourceFunction source = function.source();
        const binary::Place place = {&source, source.file, line};
        if (attached_pid == 0 || is_own_file_of(attached_pid, function.file)) catalog.keep_source(&module, place);
        writer_.write(recording::FramePlaces{{}, id, {catalog.define(&module, place)}});
    });
    return id;
}

std::string Recorder::name_after_code(std::string_view start, const Module* module, uint64_t address) {
    return module != nullptr && !module->is_runtime
               ? fmt::format("{} {}", start, symbolizer_.place_of(*module, address))
               : std::string(start);
}

void Recorder::count_self_time(Id frame, Nanos weight) {
    const Module* module = frames_[frame].module;
    ModuleUse& use = module_uses_[module->id];
    use.self_time += weight;
    const bool matters = use.self_time >= std::max(10 * millisecond, processor_time_ / 100);
    if (matters && !std::exchange(use.lines_requested, true)) symbolizer_.request_lines(*module);
}

void Recorder::list_code(bool is_last) {
    std::vector<SampledFrame> sampled;
    std::ranges::copy_if(frames_, std::back_inserter(sampled), [](const SampledFrame& one) { return one.time != 0; });
    symbolizer_.list_code(std::move(sampled), is_last);
}

Id Recorder::label_frame(Label label) {
    Id& id = label_frames_[label];
    if (id == 0) {
        id = ++frame_count_;
        writer_.write(recording::Frame{{}, id, 0, 0, label});
    }
    return id;
}

Recorder::Names::value_type& Recorder::entry_for(Names& names, std::string_view text) {
    constexpr size_t most_names = 100'000;
    if (const auto known = names.find(text); known != names.end()) return *known;
    if (names.size() < most_names) return *names.emplace(text, 0).first;
    warn("names",
         "There are over 100,000 names of regions, files or counters, and the later ones are all [other]. Put what "
         "varies in an annotation.");
    return *names.emplace("[other]", 0).first;
}

Id Recorder::name(std::string_view text) {
    auto& [kept, id] = entry_for(names_, text);
    if (id == 0) writer_.write(recording::Name{{}, id = static_cast<Id>(names_.size()), kept});
    return id;
}

Id Recorder::named_frame(recording::CallableKind kind, std::string_view name, wire::Category category) {
    auto& [kept, id] = entry_for(named_frames_[{kind, category}], name);
    if (id == 0) writer_.write(recording::Callable{{}, id = ++frame_count_, kind, kept, category});
    return id;
}

void Recorder::forget_stacks() {
    nodes_.clear();
    ++generation_;
    writer_.write(recording::ForgetStacks{});
}

Id Recorder::intern(Track& track, const Stack& stack, Label leaf) {
    constexpr size_t most_nodes = 200'000;
    // So that the next samples need nothing that may be dropped before they are.
    const uint64_t flushes = writer_.drops_old_events() ? writer_.flushes() : 0;
    if (std::exchange(flushes_seen_, flushes) != flushes || nodes_.size() > most_nodes) forget_stacks();
    if (std::exchange(track.path_generation, generation_) != generation_) track.path.clear();

    Id node = 0;
    size_t depth = 0;
    const auto push = [&](Id frame) {
        if (depth == track.path.size() || track.path[depth].first != frame) {
            const auto [entry, added] =
                nodes_.try_emplace(uint64_t{node} << 32 | frame, static_cast<Id>(nodes_.size() + 1));
            if (added) writer_.write(recording::StackNode{{}, node, frame});
            track.path.resize(depth);
            track.path.emplace_back(frame, entry->second);
        }
        node = track.path[depth++].second;
    };
    if (stack.end == unwind::WalkEnd::too_deep) push(label_frame(Label::too_deep));
    if (stack.end == unwind::WalkEnd::lost) push(label_frame(Label::unknown_callers));
    for (const Id frame : stack.frames) {
        if (frame != 0) push(frame);
    }
    if (leaf != Label::none) push(label_frame(leaf));
    if (node == 0) push(label_frame(Label::unknown_callers));
    return node;
}

void Recorder::introduce(Track& track) {
    if (track.record.id == 0) track.record.id = ++thread_count_;
    if (!std::exchange(track.written, true)) writer_.write(track.record);
}

void Recorder::sample_event(Track& track, const Stack& stack, Label leaf, Id event, Nanos time, uint64_t count) {
    if (!in_window(time)) return;
    introduce(track);
    const Id node = intern(track, stack, leaf);
    writer_.write(recording::EventSample{{}, track.record.id, node, event, saturating_sub(time, origin_), count});
}

void Recorder::sample(Track& track, const Stack& stack, Label leaf, recording::Activity activity, Nanos time,
                      Nanos weight, Nanos spread, const recording::Clues& clues) {
    const Nanos from = std::max(window_start_, samples_between_.first);
    if (activity != recording::Activity::running) {
        // A wait may have begun long before the window did, and may go on after it.
        const Nanos began = std::max(from, saturating_sub(time, weight));
        time = std::min(time, samples_between_.second);
        weight = saturating_sub(time, began);
    }
    if (weight == 0 || time < from || time > samples_between_.second || !takes_samples_) return;
    introduce(track);
    const Id node = intern(track, stack, leaf);
    writer_.write(recording::Sample{{},
                                    track.record.id,
                                    node,
                                    activity,
                                    saturating_sub(time, origin_),
                                    weight,
                                    std::min(spread, time - from),
                                    clues});
    if (activity != recording::Activity::running) return;
    processor_time_ += weight;
    if (stack.frames.empty() || code_of(stack.frames.back()).module == nullptr) return;
    frames_[stack.frames.back()].time += weight;
    if (leaf == Label::none) count_self_time(stack.frames.back(), weight);
}

// A linker may be given thousands of files.
void Recorder::command(int pid, Nanos time, std::vector<std::string> words, bool is_opaque) {
    constexpr size_t most_words = 400;
    constexpr size_t longest_word = 1000;
    if (words.empty()) return;
    if (words.size() > most_words) {
        words.erase(words.begin() + most_words / 2, words.end() - most_words / 2);
        words[most_words / 2] = "...";
    }
    for (std::string& word : words) {
        if (word.size() > longest_word) word = word.substr(0, longest_word) + "...";
    }
    writer_.write(
        recording::Command{{}, static_cast<uint32_t>(pid), saturating_sub(time, origin_), std::move(words), is_opaque});
}

void Recorder::warn(const std::string& topic, const std::string& text, bool explains_no_result) {
    constexpr size_t most_per_topic = 5;
    std::set<std::string>& said = warnings_[topic];
    if (said.size() > most_per_topic || !said.insert(text).second) return;
    writer_.write(
        recording::Warning{{},
                           said.size() <= most_per_topic ? text : "There were more " + topic + " than are listed.",
                           explains_no_result});
}

void Recorder::flush(Nanos now) {
    name_late_jit_frames(false);
    writer_.flush(
        recording::Checkpoint{{}, recorded_before_window_ + saturating_sub(now, window_start_), lost_events_});
    // What is hot now should have its code listed, however long the run has been.
    if (!writer_.drops_old_events() || now < faded_at_ + 60 * second) return;
    faded_at_ = now;
    for (SampledFrame& frame : frames_) frame.time /= 2;
}

}  // namespace fulcrum::collect
