#include "present/export/perfetto_samples.h"

#include "present/export/perfetto_fields.h"
#include "present/export/short_packet.h"
#include "present/report/format.h"

namespace fulcrum::present::perfetto {

using protozero::pbf_writer;

void intern_text(pbf_writer& data, uint32_t table, uint32_t id, const std::string& text) {
    pbf_writer entry(data, table);
    entry.add_uint32(interned::iid, id);
    entry.add_string(interned::text, as_utf8(text));
}

bool SampleWriter::is_new(uint32_t table, uint32_t id) {
    std::vector<bool>& written = written_[table];
    if (id >= written.size()) written.resize(2 * size_t{id} + 1);
    if (written[id]) return false;
    written[id] = true;
    return true;
}

void SampleWriter::begin_sequence() {
    pbf_writer trace(bytes_);
    pbf_writer packet(trace, trace_packet);
    packet.add_uint32(packet::sequence_id, sequence);
    packet.add_uint32(packet::sequence_flags, packet::clears_state);
    pbf_writer all_defaults(packet, packet::defaults);
    pbf_writer for_samples(all_defaults, defaults::perf_sample);
    pbf_writer timebase(for_samples, defaults::timebase);
    timebase.add_uint32(defaults::counter, defaults::task_clock);
    timebase.add_string(defaults::name, "processor time");
}

void SampleWriter::intern_place(pbf_writer& data, uint32_t id) {
    const analysis::Symbols::Place& place = symbols_.places[id];
    const analysis::Symbols::Function& function = symbols_.functions[place.function];
    const uint32_t module = modules_.try_emplace(function.module, modules_.size() + 1).first->second;
    if (is_new(interned::mappings, module)) {
        intern_text(data, interned::mapping_paths, module, function.module);
        pbf_writer mapping(data, interned::mappings);
        mapping.add_uint32(interned::iid, module);
        mapping.add_uint32(interned::path_string_ids, module);
    }
    if (is_new(interned::function_names, place.function))
        intern_text(data, interned::function_names, place.function, function.name);
    if (place.file != 0 && is_new(interned::source_paths, place.file))
        intern_text(data, interned::source_paths, place.file, symbols_.files[place.file].path);
    pbf_writer entry(data, interned::frames);
    entry.add_uint32(interned::iid, id);
    entry.add_uint32(frame::function_name_id, place.function);
    entry.add_uint32(frame::mapping_id, module);
    // Perfetto merges frames that have the same address.
    entry.add_uint32(frame::rel_pc, id);
    if (place.file == 0) return;
    entry.add_uint32(frame::source_path_iid, place.file);
    entry.add_uint32(frame::line_number, place.line);
}

void SampleWriter::intern_stack(uint32_t stack) {
    pbf_writer trace(bytes_);
    pbf_writer packet(trace, trace_packet);
    packet.add_uint32(packet::sequence_id, sequence);
    packet.add_uint32(packet::sequence_flags, packet::needs_state);
    pbf_writer data(packet, packet::interned_data);
    symbols_.stacks.places_of(stack, places_);
    for (const uint32_t place : places_) {
        if (is_new(interned::frames, place)) intern_place(data, place);
    }
    pbf_writer entry(data, interned::callstacks);
    entry.add_uint32(interned::iid, stack);
    for (const uint32_t place : places_) entry.add_uint32(interned::frame_ids, place);
}

// Perfetto counts samples and does not weigh them, so a stack gets one for each period of its time. What is left over
// starts at random, so that rare stacks get their share too.
void SampleWriter::write(const analysis::Sample& sample) {
    constexpr Nanos most_at_once = 1'000'000;
    Nanos& left = left_over_.try_emplace(sample.stack, scatter(sample.time, period_)).first->second;
    const Nanos count = std::min((left + sample.weight) / period_, most_at_once);
    left = (left + sample.weight) % period_;
    for (Nanos i = count; i-- > 0;) write_one(sample, saturating_sub(sample.time, i * (sample.weight / count)));
}

void SampleWriter::write_one(const analysis::Sample& sample, Nanos time) {
    if (written_.empty()) begin_sequence();
    if (is_new(interned::callstacks, sample.stack)) intern_stack(sample.stack);
    ShortPacket fields(trace_packet);
    fields.add(packet::timestamp, time);
    fields.add(packet::sequence_id, sequence);
    fields.add(packet::sequence_flags, packet::needs_state);
    fields.begin_inner(packet::perf_sample);
    fields.add(perf_sample::pid, symbols_.threads[sample.thread].pid);
    fields.add(perf_sample::tid, symbols_.threads[sample.thread].tid);
    fields.add(perf_sample::callstack_iid, sample.stack);
    bytes_ += fields.finish();
}

}  // namespace fulcrum::present::perfetto
