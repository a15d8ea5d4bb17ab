#include "analysis/trace/trace_totals.h"

namespace fulcrum::analysis {

using wire::Subject;

TraceTotals::TraceTotals(Profile& profile, const Filter& filter)
    : profile_(profile),
      trace_(*profile.trace),
      calls_(profile),
      regions_(trace_.regions),
      sites_(trace_.sites),
      locks_(filter),
      devices_(trace_.devices, sites_) {}

size_t TraceTotals::thread_row(recording::Id thread) {
    const auto [entry, added] = thread_rows_.try_emplace(thread);
    if (!added) return entry->second;
    entry->second = calls_.rows().thread(catalog_->threads[thread]);
    profile_.threads[entry->second].is_selected = source_->has_thread(thread);
    return entry->second;
}

void TraceTotals::take(const recording::CallBlock& block) {
    const size_t row = thread_row(block.thread);
    if (block.of_regions) return static_cast<void>(regions_.add(block, row));
    const uint64_t calls_before = calls_.calls();
    const Nanos in_calls = calls_.add(block, row);
    Times& times = profile_.threads[row].times;
    times.total = times.self += in_calls;
    times.calls += calls_.calls() - calls_before;
    if (block.probe_picoseconds != 0) trace_.probe_nanoseconds = block.probe_picoseconds / 1000.0;
}

void TraceTotals::add_file_use(const recording::Operation& operation, size_t site) {
    const std::string& file = catalog_->names[static_cast<recording::Id>(operation.object)].text;
    const std::string& call = catalog_->callables[operation.call].name;
    const auto [entry, added] = file_rows_.try_emplace({file, call, site}, trace_.files->size());
    if (added) trace_.files->push_back({file, call, operation.subject, site});
    FileUse& use = (*trace_.files)[entry->second];
    use.calls.add(operation.duration);
    use.bytes += operation.amount;
    use.failures += operation.failed && !operation.unfinished ? 1 : 0;
}

void TraceTotals::add_placement(const recording::Operation& operation, size_t site) {
    const std::string& call = catalog_->callables[operation.call].name;
    std::vector<Placement>& rows = trace_.memory->placements;
    auto row =
        std::ranges::find_if(rows, [&](const Placement& known) { return known.site == site && known.call == call; });
    if (row == rows.end()) row = rows.insert(row, {call, site});
    row->calls.add(operation.duration);
    row->bytes += operation.amount;
    row->failures += operation.failed && !operation.unfinished ? 1 : 0;
}

void TraceTotals::take(const recording::Operation& operation) {
    latest_ = std::max(latest_, operation.end);
    const recording::Thread& thread = catalog_->threads[operation.thread];
    const Sites::Indexes site = sites_.indexes_of(operation.site);
    Actor actor = {thread_row(operation.thread),         site.brief, site.longer, thread.image, thread.pid,
                   source_->has_thread(operation.thread)};
    if (wire::is_lock(operation.subject)) return locks_.add(operation, actor);
    actor.is_selected = actor.is_selected && source_->filter().has(operation.end);
    if (wire::is_of_device(operation.subject) && actor.is_selected) devices_.add_call(operation, actor.site);
    if (wire::is_file(operation.subject) && trace_.files && actor.is_selected) add_file_use(operation, actor.site);
    if (operation.subject == Subject::allocation && trace_.memory) memory_.add(operation, actor, *trace_.memory);
    if (operation.subject == Subject::placement && trace_.memory && actor.is_selected)
        add_placement(operation, actor.site);
    if (operation.subject == Subject::join && !operation.failed && catalog_->threads.all().contains(operation.object))
        trace_.lives[thread_row(static_cast<recording::Id>(operation.object))].joiner = actor.thread;
}

void TraceTotals::take(const recording::Note& note) {
    const std::string& name = catalog_->names[note.name].text;
    if (note.kind == wire::NoteKind::mark) {
        Marks& marks = trace_.marks.try_emplace(name, Marks{0, note.time}).first->second;
        ++marks.count;
        marks.last = note.time;
        return;
    }
    const auto value = std::bit_cast<double>(note.bits);
    Counter& counter = trace_.counters.try_emplace(name, Counter{0, value, value}).first->second;
    counter = {counter.count + 1, std::min(counter.least, value), std::max(counter.most, value), counter.sum + value,
               value};
}

void TraceTotals::take(const recording::ThreadEvent& event) {
    latest_ = std::max(latest_, event.time);
    const size_t row = thread_row(event.thread);
    Life& life = trace_.lives[row];
    if (event.ends) {
        life.ended = std::max(life.ended.value_or(0), event.time);
        calls_.end_thread(event.thread);
        regions_.end_thread(event.thread);
        return;
    }

    life.program = event.program;
    if (life.began) return;
    life.birth = event.birth;
    life.parent_pid = event.parent_pid;
    life.began = event.time;
    if (event.creator != 0) life.creator = thread_row(event.creator);
}

void TraceTotals::take(const recording::ImageEnded& ended) {
    if (trace_.memory) memory_.end_image(ended.image, ended.by_exec, *trace_.memory);
}

void TraceTotals::take(const recording::Team& team) {
    if (!source_->has_thread(team.thread) || !source_->filter().has(team.end)) return;
    Parallel& region = trace_.parallel[catalog_->callables[team.region].name];
    const Nanos mean = team.work / std::max(team.threads, 1U);
    region.runs.add(team.duration);
    region.threads = std::max(region.threads, team.threads);
    region.work += team.work;
    region.most_work += team.most_work;
    region.mean_work += mean;
    region.excess_by_thread[team.busiest] += saturating_sub(team.most_work, mean);
}

void TraceTotals::take(const recording::KokkosUse& use) {
    using wire::KokkosKind;
    const std::string& space_name = catalog_->names[use.space].text;
    const bool is_wanted = source_->has_thread(use.thread) && source_->filter().has(use.end);
    if (use.kind == KokkosKind::allocation || use.kind == KokkosKind::release) {
        KokkosSpace& space = trace_.kokkos_spaces[space_name];
        space.in_use =
            use.kind == KokkosKind::allocation ? space.in_use + use.bytes : saturating_sub(space.in_use, use.bytes);
        if (is_wanted) space.peak = std::max(space.peak, space.in_use);
    }
    if (!is_wanted || use.kind == KokkosKind::release) return;
    KokkosUse& row = trace_.kokkos[{use.kind, catalog_->names[use.label].text, space_name}];
    row.uses.add(use.duration);
    row.bytes += use.bytes;
}

void TraceTotals::add(Source& source) {
    const Catalog& catalog = source.catalog();
    source_ = &source;
    catalog_ = &catalog;
    const recording::TraceSettings settings = catalog.trace.value_or(recording::TraceSettings{});
    if (settings.locks && !trace_.locks) trace_.locks.emplace();
    if (settings.io && !trace_.files) trace_.files.emplace();
    if (settings.memory && !trace_.memory) trace_.memory.emplace();
    trace_.dropped_before = std::max(trace_.dropped_before, catalog.trimmed_before);
    thread_rows_.clear();
    file_rows_.clear();
    for (auto& [name, space] : trace_.kokkos_spaces) space.in_use = 0;
    latest_ = 0;
    calls_.begin_recording(catalog);
    regions_.begin_recording(catalog);
    sites_.begin_recording(catalog);
    devices_.begin_recording(source);
    const auto take_any = [&](recording::AnyRecord& record) {
        std::visit(
            [&]<class Record>(const Record& known) {
                if constexpr (Record::stream == recording::Stream::trace) take(known);
            },
            record);
    };
    source.read_trace(take_any);
    for (const recording::Throttled& throttled : catalog.throttled) calls_.mark_throttled(throttled.frame);
    calls_.end_recording();
    regions_.end_recording();
    devices_.end_recording();
    if (trace_.locks) locks_.end_recording(catalog, latest_, *trace_.locks);
    if (trace_.memory) memory_.end_recording(*trace_.memory);
}

void TraceTotals::finish() {
    calls_.finish();
    regions_.finish();
    trace_.calls = calls_.calls();
    trace_.overhead = calls_.overhead();
    trace_.tree_is_cut = calls_.tree_is_cut();
}

}  // namespace fulcrum::analysis
