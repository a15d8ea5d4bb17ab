#include "binary/coverage/source_counts.h"

#include <cstring>

#include "binary/inlined_entries.h"
#include "wire/basics.h"

namespace fulcrum::binary {
namespace {

using Instance = SourceLayout::Instance;
using Row = SourceLayout::Row;

// Combines the counts of each line. They are sorted on the way.
std::vector<CountedLine> combined(std::vector<CountedLine>& lines, Formulas::Kind kind, Formulas& formulas) {
    const auto key = [](const CountedLine& one) { return std::tuple(one.file, one.line, one.count); };
    std::ranges::sort(lines, {}, key);
    std::vector<CountedLine> result;
    std::vector<Count> operands;
    for (size_t i = 0; i < lines.size(); ++i) {
        if (operands.empty() || operands.back() != lines[i].count || kind == Formulas::sum)
            operands.push_back(lines[i].count);
        if (i + 1 < lines.size() && lines[i + 1].file == lines[i].file && lines[i + 1].line == lines[i].line) continue;
        result.push_back({lines[i].file, lines[i].line, formulas.make(kind, operands)});
        operands.clear();
    }
    return result;
}

}  // namespace

// Relates the steps of one stretch of machine code to the source functions that it was made from.
class SourceCounter::FunctionCounter {
public:
    FunctionCounter(SourceCounter& all, const Part& part, FlowProbes& probes)
        : all_(all),
          instances_(all.layout_.instances),
          part_(part),
          probes_(probes),
          body_(probes.body()),
          entries_(body_.steps()),
          innermost_(body_.size(), SourceLayout::no_parent),
          row_at_(body_.size()) {}

    void count() {
        const std::vector<uint32_t>& own = all_.instances_by_part_[part_.owner];
        for (const uint32_t index : own) {
            for (const AddressRange& range : instances_[index].ranges) {
                for (uint32_t i = first_from(range.start); i < body_.size() && body_[i].address < range.end; ++i)
                    innermost_[i] = index;
            }
        }
        read_rows(part_.range);
        for (const uint32_t cold : part_.cold_parts) read_rows(all_.map_.parts()[cold].range);

        std::vector<uint32_t> branches;
        for (uint32_t step = 0; step < body_.size(); ++step) {
            if (body_[step].flow == Flow::branch && holder_at(step) != SourceLayout::no_parent && !guards_stack(step))
                branches.push_back(step);
        }
        probes_.prepare_branches(branches);
        add_lines();
        for (const uint32_t step : branches) add_branch(step);
        add_blocks();
        const uint64_t shape = shape_of_code();
        for (size_t i = 0; i < own.size(); ++i) add_instance(own[i], shape + i);
    }

private:
    // A place where code of a line begins.
    struct Mark {
        const Row* row;
        uint32_t holder;
        uint32_t step;
    };

    struct Found {
        std::vector<CountedLine> lines;
        CountedCopy copy;
        bool marks_statements = false;
    };

    uint32_t first_from(uint64_t address) const {
        return static_cast<uint32_t>(std::ranges::lower_bound(body_.steps(), address, {}, &Instruction::address) -
                                     body_.steps().begin());
    }

    void read_rows(const AddressRange& range) {
        const std::span<const Row> rows = all_.rows_in(range);
        auto next = rows.begin();
        const Row* current = nullptr;
        for (uint32_t i = first_from(range.start); i < body_.size() && body_[i].address < range.end; ++i) {
            for (; next != rows.end() && next->address <= body_[i].address; current = &*next++) {
                if (next->address == body_[i].address) add_row(i, *next);
            }
            row_at_[i] = current != nullptr && current->file != 0 ? current : nullptr;
            // Two copies of a line that stand together share a row. Jumps and filler only seem to be of the line above.
            if (row_at_[i] != nullptr && current->address != body_[i].address && !body_.sources_of(i).empty() &&
                body_[i].flow != Flow::jump && !body_[i].is_filler())
                add_row(i, *current);
        }
        read_calls(range);
    }

    void read_calls(const AddressRange& range) {
        const std::vector<SourceLayout::Call>& calls = all_.layout_.calls;
        auto call = std::ranges::lower_bound(calls, range.start, {}, &SourceLayout::Call::address);
        for (; call != calls.end() && call->address() < range.end; ++call) {
            const uint32_t step = body_.find(static_cast<uint32_t>(entries_.entry_of(call->ranges)));
            last_line_ = 0;
            if (step != FunctionBody::none) add_row(step, call->row);
        }
    }

    void add_row(uint32_t step, const Row& row) {
        const uint32_t holder = row.file != 0 && !body_[step].dead ? holder_of(row, step) : SourceLayout::no_parent;
        if (holder == SourceLayout::no_parent) return;
        if (row.begins_statement && std::exchange(last_line_, row.line) != row.line) probes_.begin_line(step);
        if (row.begins_statement && row.line != instances_[holder].function->line)
            found_[holder].marks_statements = true;
        marks_.push_back({&row, holder, step});
    }

    // Instructions that were moved out of their statement may run though it does not. So they count only in a function
    // whose statements are not marked, as happens to gcc's templates.
    void add_lines() {
        for (const Mark& mark : marks_) {
            Found& found = found_[mark.holder];
            if (mark.row->begins_statement || !found.marks_statements)
                found.lines.push_back({mark.row->file, mark.row->line, probes_.count_at(mark.step)});
        }
    }

    // A caller's statement may stand at an inlined instruction. It belongs to the function that begins nearest above
    // it.
    uint32_t holder_of(const Row& row, uint32_t step) const {
        uint32_t best = innermost_[step];
        uint32_t best_line = 0;
        for (uint32_t index = best; index != SourceLayout::no_parent; index = instances_[index].parent) {
            const uint32_t line = instances_[index].function->line;
            if (instances_[index].file == row.file && line <= row.line && line > best_line) {
                best = index;
                best_line = line;
            }
        }
        return best;
    }

    uint32_t holder_at(uint32_t step) const {
        return row_at_[step] != nullptr ? holder_of(*row_at_[step], step) : SourceLayout::no_parent;
    }

    bool reports_smashed_stack(uint32_t step) const {
        const char* callee = step < body_.size() && body_[step].calls()
                                 ? all_.map_.linkage().destination_of(body_[step]).imported
                                 : nullptr;
        return callee != nullptr && std::strcmp(callee, "__stack_chk_fail") == 0;
    }

    bool guards_stack(uint32_t branch) const {
        return reports_smashed_stack(branch + 1) || reports_smashed_stack(body_[branch].goes_to);
    }

    void add_branch(uint32_t step) {
        const CountedBranch branch = {row_at_[step]->file, row_at_[step]->line,
                                      probes_.count_of_edge(step, FlowProbes::taken),
                                      probes_.count_of_edge(step, FlowProbes::not_taken)};
        if (branch.taken == unknown_count || branch.not_taken == unknown_count)
            return void(++all_.unmeasured_branches_);
        found_[holder_at(step)].copy.branches.push_back(branch);
    }

    // Unlike a run, a block goes on after a call.
    bool begins_block(uint32_t step) const {
        const FunctionBody::Step& before = body_[step - 1];
        return !body_.adjoins_next(step - 1) || before.ends_flow() || before.branches() || before.dead ||
               !body_.sources_of(step).empty() || all_.map_.is_entered(body_[step].address);
    }

    // Each stands at its first instruction that does something for a wanted line.
    void add_blocks() {
        bool is_open = true;
        for (uint32_t step = 0; step < body_.size(); ++step) {
            is_open = is_open || begins_block(step);
            if (!is_open || body_[step].is_filler() || body_[step].hint == Hint::landing) continue;
            if (body_[step].flow == Flow::stop || reports_smashed_stack(step)) is_open = false;
            if (!is_open || holder_at(step) == SourceLayout::no_parent) continue;
            is_open = false;
            if (const Count count = probes_.count_at(step); count != unknown_count)
                found_[holder_at(step)].copy.blocks.push_back({row_at_[step]->file, row_at_[step]->line, count});
        }
    }

    uint64_t shape_of_code() const {
        uint64_t shape = 0;
        for (const FunctionBody::Step& step : body_.steps()) {
            if (step.is_filler()) continue;
            const std::array<uint8_t, 2> traits = {step.length, static_cast<uint8_t>(step.flow)};
            shape = hash_bytes(traits.data(), traits.size(), shape + 1);
        }
        return shape;
    }

    Count inlined_calls_of(const Instance& instance) {
        const uint32_t entry = body_.find(
            instance.knows_entry ? instance.entry : static_cast<uint32_t>(entries_.entry_of(instance.ranges)));
        return entry != FunctionBody::none ? probes_.count_at(entry) : unknown_count;
    }

    void add_instance(uint32_t index, uint64_t shape) {
        const Instance& instance = instances_[index];
        Gathered& gathered = all_.gathered_for(instance);
        Found& found = found_[index];
        // A compiler splits a function in two, and may inline one half into the other.
        const bool is_other_half = instance.parent != SourceLayout::no_parent
                                       ? instances_[instance.parent].function == instance.function
                                       : is_split_off(part_.symbol);
        const Count calls = instance.is_inlined ? inlined_calls_of(instance) : probes_.calls();
        if (calls != unknown_count) (is_other_half ? gathered.signs : gathered.entries).push_back(calls);
        for (const CountedLine& line : combined(found.lines, Formulas::greatest, all_.formulas_)) {
            gathered.function.lines.push_back(line);
            if (line.count != unknown_count) gathered.signs.push_back(line.count);
        }
        found.copy.shape = shape;
        if (!found.copy.blocks.empty() || !found.copy.branches.empty())
            gathered.function.copies.push_back(std::move(found.copy));
    }

    SourceCounter& all_;
    const std::vector<Instance>& instances_;
    const Part& part_;
    FlowProbes& probes_;
    const FunctionBody& body_;
    InlinedEntries entries_;
    std::vector<uint32_t> innermost_;  // By step, an instance.
    std::vector<const Row*> row_at_;
    std::vector<Mark> marks_;
    uint32_t last_line_ = 0;
    std::map<uint32_t, Found> found_;  // By instance.
};

SourceCounter::SourceCounter(const CodeMap& map, SourceLayout& layout, Formulas& formulas, const Choice& choice)
    : map_(map), layout_(layout), formulas_(formulas), choice_(choice), instances_by_part_(map.parts().size()) {
    for (const Part& part : map.parts()) {
        if (!part.is_cold && !layout.described.contains(static_cast<uint32_t>(part.range.start))) describe(part);
    }
    for (uint32_t index = 0; index < layout.instances.size(); ++index) {
        const Instance& instance = layout.instances[index];
        if (const Part* part = map.part_at(instance.ranges.empty() ? instance.entry : instance.ranges[0].start))
            instances_by_part_[part->owner].push_back(index);
    }
}

std::span<const Row> SourceCounter::rows_in(const AddressRange& range) const {
    return {std::ranges::lower_bound(layout_.rows, range.start, {}, &Row::address),
            std::ranges::lower_bound(layout_.rows, range.end, {}, &Row::address)};
}

// Assembly and -gline-tables-only have lines for functions that have no entry.
void SourceCounter::describe(const Part& part) {
    const std::span<const Row> rows = rows_in(part.range);
    std::string name = rows.empty() || rows[0].file != 0 ? choice_.name_of(part, !rows.empty()) : "";
    if (name.empty()) return;
    const Row first = rows.empty() ? Row{} : rows[0];
    Instance instance = {
        &undescribed_.emplace_back(SourceFunction{std::move(name), layout_.files[first.file], first.line}),
        first.file,
        SourceLayout::no_parent,
        static_cast<uint32_t>(part.range.start),
        false,
        {part.range}};
    for (const uint32_t cold : part.cold_parts) instance.ranges.push_back(map_.parts()[cold].range);
    layout_.instances.push_back(std::move(instance));
}

const std::string* SourceCounter::wanted_in(const Part& part) const {
    const std::vector<uint32_t>& own = instances_by_part_[map_.index_of(part)];
    return own.empty() ? nullptr : &layout_.instances[own[0]].function->name;
}

SourceCounter::Gathered& SourceCounter::gathered_for(const Instance& instance) {
    const SourceFunction& source = *instance.function;
    const auto [entry, added] = functions_.try_emplace({instance.file, source.line, source.name});
    if (added) entry->second.function = {source.name, instance.file, source.line};
    return entry->second;
}

bool SourceCounter::count(const Part& part, FlowProbes& probes) {
    FunctionCounter(*this, part, probes).count();
    return layout_.instances[instances_by_part_[part.owner][0]].is_inlined ||
           probes.count_at(probes.body().entry()) != unknown_count;
}

SourceCounts SourceCounter::finish() {
    SourceCounts counts;
    counts.unmeasured_branches = unmeasured_branches_;
    for (auto& [key, gathered] : functions_) {
        if ((gathered.entries.empty() && gathered.signs.empty()) || choice_.is_excluded_name(gathered.function.name))
            continue;
        CountedFunction& function = counts.functions.emplace_back(std::move(gathered.function));
        gathered.signs.insert(gathered.signs.begin(), formulas_.make(Formulas::sum, gathered.entries));
        function.calls = formulas_.make(Formulas::first_or_any, gathered.signs);
        function.lines = combined(function.lines, Formulas::sum, formulas_);
        const auto is_unknown = [](const CountedLine& line) { return line.count == unknown_count; };
        std::ranges::copy_if(function.lines, std::back_inserter(counts.unmeasured_lines), is_unknown);
        std::erase_if(function.lines, is_unknown);
    }
    return counts;
}

}  // namespace fulcrum::binary
