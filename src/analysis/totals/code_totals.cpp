#include "analysis/totals/code_totals.h"

#include "analysis/reader/listing_index.h"
#include "base/failure.h"
#include "base/text.h"

namespace fulcrum::analysis {
namespace {

// Those with just that name, or else those whose names contain it.
std::vector<size_t> functions_named(const Breakdown& sampled, const std::string& wanted) {
    const std::vector<size_t> all = ranked(sampled.functions, [](const Function& one) {
        return one.name.starts_with("[") ? std::pair<Nanos, Nanos>()
                                         : std::pair(one.times.self, one.times.total + one.times.wait);
    });
    std::vector<size_t> exact;
    std::vector<size_t> partial;
    Words names;
    for (const size_t index : all) {
        const std::string& name = sampled.functions[index].name;
        names.push_back(short_name(name));
        if (name == wanted || names.back() == wanted) exact.push_back(index);
        if (name.find(wanted) != std::string::npos) partial.push_back(index);
    }
    if (names.empty()) throw Failure("the recording has no samples in any function. Give the program more work.");
    if (exact.empty() && partial.empty())
        throw Failure(
            "no function that was sampled has `{}` in its name. The nearest is {}, and `fulcrum report` lists the "
            "hottest.",
            wanted, nearest(wanted, names));
    return exact.empty() ? partial : exact;
}

}  // namespace

Events CodeTotals::begin_recording(const Recording& /*recording*/) {
    return request_.annotated ? Events{Event::samples} : Events();
}

void CodeTotals::sample(const Sample& sample) {
    if (sample.is_running()) by_frame_[sample.origin.frame] += sample.weight;
}

CodeTotals::Code CodeTotals::read(const Catalog& catalog, const recording::Listing& listing) {
    Code code = {file_name(catalog.modules[listing.module].path), {}};
    Instruction next;
    for (const recording::ListedInstruction& listed : listing.instructions) {
        next.shown.address = listing.start + listed.offset;
        next.shown.text = listed.text;
        if (!listed.places.empty()) {
            const recording::Place& place = listed.places.front();
            next.shown.place = {catalog.functions[place.function].name, catalog.files[place.file].path, place.line};
            next.shown.source = catalog.source_at(place.file, place.line);
            next.functions.clear();
        }
        for (const recording::Place& place : listed.places) {
            const recording::Function& function = catalog.functions[place.function];
            next.functions.push_back({function.name, catalog.files[function.file].path, function.line});
        }
        code.instructions.push_back(next);
    }
    for (const recording::ListedLoop& loop : listing.loops) {
        if (loop.first > loop.last || loop.last >= code.instructions.size()) continue;
        ++code.instructions[loop.first].shown.loops_begun;
        ++code.instructions[loop.last].shown.loops_ended;
    }
    uint32_t depth = 0;
    for (Instruction& instruction : code.instructions) {
        instruction.shown.loop_depth = depth += instruction.shown.loops_begun;
        depth -= instruction.shown.loops_ended;
    }
    return code;
}

void CodeTotals::end_recording(const Recording& recording) {
    if (!request_.annotated) return;
    const Catalog& catalog = recording.catalog();
    std::map<const recording::Listing*, Code*> by_listing;
    for (const recording::Listing& listing : catalog.listings) {
        const recording::Module& module = catalog.modules[listing.module];
        const auto [entry, added] = code_.try_emplace({module.path, module.build_id, listing.start});
        if (added) entry->second = read(catalog, listing);
        by_listing[&listing] = &entry->second;
    }
    const ListingIndex index(catalog);
    for (const auto& [frame, time] : std::exchange(by_frame_, {})) {
        const auto [listing, at] = index.of(frame);
        if (listing != nullptr && at < by_listing[listing]->instructions.size())
            by_listing[listing]->instructions[at].shown.time += time;
    }
}

void CodeTotals::add_lines(const Breakdown& sampled, size_t function, AnnotatedFunction& found) const {
    constexpr uint32_t context = 3;
    const Function& own = sampled.functions[function];
    std::map<uint32_t, AnnotatedLine> lines;
    for (const Line& line : sampled.lines) {
        if (line.function == function && line.file == own.file) lines[line.line] = {line.line, line.source, line.times};
    }
    const auto file = std::ranges::find(symbols_.files, own.file, &Symbols::File::path);
    if (!lines.empty() && file != symbols_.files.end()) {
        const uint32_t last = lines.rbegin()->first + context;
        for (auto text = file->lines.lower_bound(std::min(own.line, lines.begin()->first));
             text != file->lines.end() && text->first <= last; ++text)
            lines.try_emplace(text->first, AnnotatedLine{text->first, text->second});
    }
    for (auto& [number, line] : lines) found.lines.push_back(std::move(line));
}

void CodeTotals::add_instructions(AnnotatedFunction& found) const {
    const Function& wanted = found.function;
    const auto is_wanted = [&](const CodePlace& one) {
        return one.function == wanted.name && one.file == wanted.file && one.line == wanted.line;
    };
    for (const auto& [key, code] : code_) {
        if (code.module != wanted.module) continue;
        for (const Instruction& instruction : code.instructions) {
            if (std::ranges::none_of(instruction.functions, is_wanted)) continue;
            found.instructions.push_back(instruction.shown);
            if (!is_wanted(instruction.functions.back()))
                found.instructions.back().host = instruction.functions.back().function;
        }
    }
}

void CodeTotals::finish(Profile& profile) {
    if (!request_.annotated) return;
    if (profile.coverage || (profile.trace && !profile.trace->sampled))
        throw Failure("annotate shows samples, and this {} recording has none. Record with `fulcrum sample`.",
                      profile.mode);
    constexpr size_t most_functions = 20;
    const Breakdown& sampled = breakdown_of(profile, TimeKind::processor);
    for (const size_t index : functions_named(sampled, *request_.annotated)) {
        if (profile.annotated.size() == most_functions) break;
        AnnotatedFunction& found = profile.annotated.emplace_back(AnnotatedFunction{sampled.functions[index]});
        add_lines(sampled, index, found);
        add_instructions(found);
    }
}

}  // namespace fulcrum::analysis
