#include "analysis/totals/code_totals.h"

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

Events CodeTotals::begin_recording(const Recording& recording) {
    if (!request_.annotated) return {};
    code_.begin_recording(recording.catalog());
    by_instruction_.resize(code_.instructions().size());
    return {Event::samples};
}

void CodeTotals::sample(const Sample& sample) {
    if (!sample.is_running()) return;
    if (const auto instruction = code_.instruction_of(sample.origin.frame))
        by_instruction_[*instruction] += sample.weight;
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
    for (const auto& [key, body] : code_.bodies()) {
        if (body.module != wanted.module) continue;
        for (uint32_t index = body.first; index < body.end; ++index) {
            const MachineCode::Instruction& instruction = code_.instructions()[index];
            const MachineCode::Origin& origin = code_.origin_of(instruction);
            if (std::ranges::none_of(origin.functions, is_wanted)) continue;
            AnnotatedInstruction& shown = found.instructions.emplace_back(instruction.shown);
            shown.place = origin.places.front();
            shown.source = origin.source;
            shown.time = by_instruction_[index];
            if (!is_wanted(origin.functions.back())) shown.host = origin.functions.back().function;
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
