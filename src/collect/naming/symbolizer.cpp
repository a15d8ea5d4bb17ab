#include "collect/naming/symbolizer.h"

#include <fmt/core.h>

#include <future>

#include "base/short_name.h"
#include "binary/debug_files.h"

namespace fulcrum::collect {

using recording::Detail;

Symbolizer::Symbolizer(recording::Writer& writer, Listener listener)
    : writer_(writer), listener_(std::move(listener)), catalog_(writer), thread_([this] { work(); }) {}

Symbolizer::~Symbolizer() { stop(); }

void Symbolizer::request(const Request& request) {
    const std::lock_guard lock(mutex_);
    queue_.push_back(request);
    if (queue_.size() == 1) changed_.notify_all();
}

void Symbolizer::run(Task task) {
    request({.task = [this, task = std::move(task)] { task(catalog_); }});
}

void Symbolizer::run_now(const Task& task) {
    std::promise<void> done;
    {
        const std::lock_guard lock(mutex_);
        if (stopping_) return;
        queue_.insert(queue_.begin() + (queue_.empty() ? 0 : 1), Request{.task = [&] {
                          task(catalog_);
                          done.set_value();
                      }});
    }
    changed_.notify_all();
    done.get_future().wait();
}

std::string Symbolizer::place_of(const Module& module, uint64_t address) {
    std::string text = fmt::format("{}+{:#x}", file_name(module.path), address);
    run_now([&](CatalogWriter& /*catalog*/) {
        binary::SourceMap* map = source_map_of(module);
        if (map == nullptr) return;
        const auto* symbol = map->symbols().find(address);
        const std::vector<binary::Place> places = map->places_at(address);
        const bool is_entry = symbol != nullptr && symbol->range.start == address;
        const binary::Place& place = is_entry ? places.back() : places.front();
        if (place.line != 0) {
            text = fmt::format("{}:{}", file_name(std::string(place.file)), place.line);
        } else if (symbol != nullptr) {
            text = fmt::format("{}+{:#x}", short_name(place.function->name), address - symbol->range.start);
        }
    });
    return text;
}

void Symbolizer::list_code(std::vector<SampledFrame> frames, bool is_last) {
    if (is_last) request_postponed_lines();
    run([this, frames = std::move(frames), is_last](CatalogWriter& /*catalog*/) {
        listings_.write(frames, is_last, [this](const Module& module) { return source_map_of(module); });
    });
}

void Symbolizer::name_data(const Module& module, uint64_t bias, uint32_t pid, uint64_t address) {
    run([=, this, &module](CatalogWriter& /*catalog*/) {
        binary::SourceMap* map = source_map_of(module);
        if (map == nullptr) return;
        std::string name = map->debug_info() != nullptr ? map->debug_info()->data_name_at(address - bias) : "";
        if (name.empty()) name = binary::variable_at(*module.file, address - bias);
        if (!name.empty()) writer_.write(recording::DataName{{}, pid, address, std::move(name)});
    });
}

void Symbolizer::name_data(const Module& module, const binary::DebugInfo::Access& access, uint32_t pid) {
    run([=, this, &module](CatalogWriter& /*catalog*/) {
        binary::SourceMap* map = source_map_of(module);
        std::string name =
            map != nullptr && map->debug_info() != nullptr ? map->debug_info()->data_name_at(access) : "";
        if (!name.empty()) writer_.write(recording::DataName{{}, pid, access.address, std::move(name)});
    });
}

void Symbolizer::request_postponed_lines() {
    for (const Module* module : std::exchange(postponed_, {})) request({0, module});
}

size_t Symbolizer::wait(Nanos patience) {
    request_postponed_lines();
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::nanoseconds(patience), [&] { return queue_.empty(); });
    return queue_.size();
}

void Symbolizer::stop() {
    if (!thread_.joinable()) return;
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
        if (!queue_.empty()) binary::cancel_downloads();
    }
    changed_.notify_all();
    thread_.join();
}

void Symbolizer::work() {
    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
        if (stopping_) return;
        const Request request = queue_.front();
        lock.unlock();
        if (request.task) {
            request.task();
        } else if (request.frame == 0) {
            load_deferred_lines(*request.module);
        } else {
            name_in_module(request);
        }
        lock.lock();
        queue_.pop_front();
        if (queue_.empty()) changed_.notify_all();
    }
}

binary::SourceMap* Symbolizer::source_map_of(const Module& module) {
    const auto [entry, added] = source_maps_.try_emplace(module.id);
    std::unique_ptr<binary::SourceMap>& map = entry->second;
    if (module.file && module.file->has_changed()) {
        if (changed_modules_.insert(module.id).second)
            writer_.write(recording::ModuleDetail{{}, module.id, Detail::unreadable});
        return nullptr;
    }
    if (added) {
        if (module.file) map = std::make_unique<binary::SourceMap>(*module.file, *module.unwind_table, module.path);
        const Detail detail = !map                                                               ? Detail::unreadable
                              : map->has_lines() || map->has_go_lines() || map->lines_deferred() ? Detail::lines
                              : map->has_symbols()                                               ? Detail::symbols
                                                                                                 : Detail::no_symbols;
        writer_.write(recording::ModuleDetail{{}, module.id, detail});
    }
    return map.get();
}

void Symbolizer::name_in_module(const Request& request) {
    const Module& module = *request.module;
    binary::SourceMap* map = source_map_of(module);
    if (map == nullptr) return;
    if (map->lines_deferred()) named_without_lines_[module.id].push_back(request);
    recording::FramePlaces record = {{}, request.frame, {}};
    for (const binary::Place& place : map->places_at(request.address)) {
        record.places.push_back(catalog_.define(&module, place));
        catalog_.keep_source(&module, place);
    }
    writer_.write(record);
    if (!map->missing_split_file().empty() && warned_of_split_files_.insert(module.id).second) {
        writer_.write(recording::Warning{
            {},
            fmt::format(
                "The split debug file {} is missing or from another build, so inlined functions in {} are not shown. "
                "Keep the .dwo files where the compiler wrote them, or their package as {}.dwp.",
                map->missing_split_file(), file_name(module.path), module.path)});
    }
    if (listener_) listener_(module, *map, catalog_, request.address);
}

void Symbolizer::load_deferred_lines(const Module& module) {
    binary::SourceMap* map = source_map_of(module);
    if (map == nullptr || !map->lines_deferred()) return;
    map->load_lines();
    for (const Request& earlier : std::exchange(named_without_lines_[module.id], {})) name_in_module(earlier);
}

}  // namespace fulcrum::collect
