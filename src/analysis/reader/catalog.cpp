#include "analysis/reader/catalog.h"

#include <cstdlib>

#include "base/failure.h"

namespace fulcrum::analysis {
namespace {

namespace rec = recording;

struct Filer {
    Catalog& catalog;

    void operator()(rec::Start& record) { catalog.start = std::move(record); }
    void operator()(rec::Checkpoint& record) { catalog.checkpoint = record; }
    void operator()(rec::End& record) { catalog.end = record; }
    void operator()(rec::Warning& record) {
        catalog.warnings.push_back(std::move(record.text));
        catalog.emptiness_explained = catalog.emptiness_explained || record.explains_no_result;
    }
    void operator()(rec::Module& record) { keep(catalog.modules, record.id, record); }
    void operator()(rec::ModuleDetail& record) { catalog.module_details[record.module] = record.detail; }
    void operator()(rec::File& record) { keep(catalog.files, record.id, record); }
    void operator()(rec::SourceText& record) { catalog.source[{record.file, record.line}] = std::move(record.text); }
    void operator()(rec::SourceChanged& record) { catalog.changed_files.insert(record.file); }
    void operator()(rec::Function& record) { keep(catalog.functions, record.id, record); }
    void operator()(rec::Frame& record) { keep(catalog.frames, record.id, record); }
    void operator()(rec::FramePlaces& record) { keep(catalog.places, record.frame, record); }
    void operator()(rec::Thread& record) { keep(catalog.threads, record.id, record); }
    void operator()(rec::ProgressPoint& record) { keep(catalog.points, record.id, record); }
    void operator()(rec::Target& record) { keep(catalog.targets, record.id, record); }
    void operator()(rec::TargetTime& record) { keep(catalog.target_times, record.target, record); }
    void operator()(rec::Callable& record) {
        if (record.category >= wire::Category::count) record.category = wire::Category::host;
        keep(catalog.callables, record.frame, record);
    }
    void operator()(rec::Throttled& record) { catalog.throttled.push_back(record); }
    void operator()(rec::CallSite& record) { keep(catalog.sites, record.id, record); }
    void operator()(rec::Name& record) { keep(catalog.names, record.id, record); }
    void operator()(rec::Variable& record) {
        catalog.variables[{record.image, record.address}] = std::move(record.name);
    }
    void operator()(rec::Trimmed& record) { catalog.trimmed_before = record.time; }
    void operator()(rec::TraceSettings& record) { catalog.trace = record; }
    void operator()(rec::SteadyCalls& record) { catalog.steady_calls.push_back(std::move(record)); }
    void operator()(rec::OtherLoad& /*record*/) { catalog.had_other_load = true; }
    void operator()(rec::Rank& record) { catalog.ranks[record.pid] = record; }
    void operator()(rec::MpiContext& record) { keep(catalog.mpi_contexts, record.id, record); }
    void operator()(rec::DeviceQueue& record) { keep(catalog.queues, record.id, record); }
    void operator()(rec::Event& record) { catalog.events[record.id] = record; }
    void operator()(rec::Command& record) { catalog.commands.push_back(std::move(record)); }
    void operator()(rec::ExplainedRun& record) { catalog.explained = std::move(record); }
    void operator()(rec::ObjectName& record) { catalog.object_names[record.object] = record.name; }
    void operator()(rec::SiteFrames& record) { catalog.site_frames.push_back(std::move(record)); }
    void operator()(rec::PollingFrame& record) { catalog.polling_frames.insert(record.frame); }
    void operator()(rec::Machine& record) { catalog.machine = std::move(record); }
    void operator()(rec::Affinity& record) { keep(catalog.affinities, record.thread, record); }
    void operator()(rec::DataName& record) {
        catalog.data_names[{record.pid, record.address}] = std::move(record.name);
    }
    void operator()(rec::Listing& record) { catalog.listings.push_back(std::move(record)); }
    void operator()(rec::KernelFunction& record) { keep(catalog.kernel_functions, record.place, record); }
    void operator()(rec::Phase& record) { catalog.phases.push_back(std::move(record)); }

    template <class Event>
    requires(Event::stream != rec::Stream::definitions) void operator()(Event& /*event*/) {}

    template <class Record>
    static void keep(ById<Record>& table, rec::Id id, Record& record) {
        table.edit(id) = std::move(record);
    }
};

// Older recordings have no categories, and a device's number only in its name, such as "HIP device 2, ...".
void fill_in_newer_fields(Catalog& catalog) {
    for (const auto& [id, context] : catalog.mpi_contexts.all()) {
        if (catalog.callables.all().contains(context.call))
            catalog.callables.edit(context.call).category = wire::Category::mpi;
    }
    for (const auto& [id, queue] : catalog.queues.all()) {
        if (queue.device_number != rec::DeviceQueue::not_recorded) continue;
        const size_t digits = std::min(queue.device.find_first_of("0123456789"), queue.device.size());
        catalog.queues.edit(id).device_number = std::strtoul(queue.device.c_str() + digits, nullptr, 10);
    }
}

}  // namespace

Catalog::Catalog(rec::Reader& reader) {
    reader.read(rec::Stream::definitions, [&](rec::AnyRecord& record) { std::visit(Filer{*this}, record); });
    for (const auto& [id, thread] : threads.all()) {
        if (ranks.contains(thread.pid)) threads.edit(id).rank = ranks[thread.pid].rank;
    }
    fill_in_newer_fields(*this);
    if (start.mode.empty()) {
        throw Failure("{} is {} before its first record, so nothing can be read from it. Copy or record it again.",
                      reader.path(), reader.damaged() ? "damaged" : "truncated");
    }
}

void Catalog::renumber(const std::map<uint32_t, uint32_t>& pids) {
    for (const auto& [id, thread] : threads.all()) {
        if (!pids.contains(thread.pid)) continue;
        if (thread.tid == thread.pid) threads.edit(id).tid = pids.at(thread.pid);
        threads.edit(id).pid = pids.at(thread.pid);
    }
    for (const auto& [id, queue] : queues.all()) {
        if (pids.contains(queue.pid)) queues.edit(id).pid = pids.at(queue.pid);
    }
    for (rec::Command& command : commands) {
        if (pids.contains(command.pid)) command.pid = pids.at(command.pid);
    }
    for (auto& [key, name] : std::exchange(data_names, {}))
        data_names[{pids.contains(key.first) ? pids.at(key.first) : key.first, key.second}] = std::move(name);
    for (const auto& [old, fresh] : pids) {
        if (const auto rank = ranks.extract(old)) ranks[fresh] = rank.mapped();
    }
}

std::string Catalog::source_at(rec::Id file, uint32_t line) const {
    const auto found = source.find({file, line});
    return found != source.end() ? found->second : "";
}

}  // namespace fulcrum::analysis
