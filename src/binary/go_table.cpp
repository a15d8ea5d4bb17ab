// The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime package.
#include "binary/go_table.h"

#include <cstring>

namespace fulcrum::binary {
namespace {

using unwind::Cursor;

constexpr uint32_t go_1_18 = 0xfffffff0;
constexpr uint32_t go_1_20 = 0xfffffff1;

// In a `_func`.
constexpr uint64_t name_field = 4;
constexpr uint64_t stack_table = 16;
constexpr uint64_t file_table = 20;
constexpr uint64_t line_table = 24;
constexpr uint64_t table_count = 28;
constexpr uint64_t unit_field = 32;
constexpr uint64_t first_line_field = 36;

}  // namespace

// No symbol is left to say where the module's data is. It begins with the addresses of the header and of the names.
std::optional<GoTable> GoTable::of(const ElfFile& file) {
    if (file.section(".go.buildinfo") == nullptr && file.section(".note.go.buildid") == nullptr) return std::nullopt;
    for (const GElf_Phdr& segment : file.segments()) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
        const unwind::Bytes data = file.segment_at(segment.p_vaddr);
        for (uint64_t module = (data.address + 7) / 8 * 8; module - data.address < data.size; module += 8) {
            const auto word = [&](uint64_t index) { return Cursor(data, module + 8 * index).fixed<uint64_t>(); };
            const uint64_t header = word(0);
            if (word(1) <= header || word(1) - header > 256) continue;
            GoTable table;
            Cursor in(table.bytes_ = file.segment_at(header), header);
            const auto magic = in.fixed<uint32_t>();
            if ((magic != go_1_18 && magic != go_1_20) || in.fixed<uint16_t>() != 0) continue;
            table.has_first_lines_ = magic == go_1_20;
            table.instruction_size_ = in.byte();
            in.byte();
            table.function_count_ = std::min(in.fixed<uint64_t>(), table.bytes_.size / 8);
            in.take(16);
            for (uint64_t* part : {&table.names_, &table.units_, &table.files_, &table.values_, &table.functions_})
                *part = header + in.fixed<uint64_t>();
            if (table.names_ != word(1)) continue;
            table.text_ = word(22);
            table.data_ = word(table.has_first_lines_ ? 40 : 38);
            table.function_data_ = file.segment_at(table.data_);
            return table;
        }
    }
    return std::nullopt;
}

std::string_view GoTable::text_at(uint64_t address) const {
    const unwind::Bytes rest = Cursor(bytes_, address).rest();
    const auto* text = reinterpret_cast<const char*>(rest.data);
    return rest.size != 0 ? std::string_view(text, strnlen(text, rest.size)) : "";
}

// Each entry has a function's start and its record's offset. One more has the end of the last.
std::optional<GoTable::Function> GoTable::function_at(uint64_t address) const {
    const auto start_of = [&](uint64_t index) { return text_ + number_at(functions_ + 8 * index); };
    if (address < start_of(0) || address >= start_of(function_count_)) return std::nullopt;
    uint64_t low = 0;
    for (uint64_t high = function_count_; high - low > 1;) {
        const uint64_t middle = (low + high) / 2;
        (start_of(middle) <= address ? low : high) = middle;
    }
    return Function{{start_of(low), start_of(low + 1)}, functions_ + number_at(functions_ + 8 * low + 4)};
}

// A table has pairs of a change in the value and the number of instructions for which the new value holds.
std::optional<int32_t> GoTable::value_at(const Function& function, uint32_t table, uint64_t address) const {
    Cursor in(bytes_, values_ + table);
    uint32_t value = UINT32_MAX;
    for (uint64_t until = function.range.start; table != 0 && in.more();) {
        const auto change = static_cast<uint32_t>(in.uleb());
        if (change == 0 && until != function.range.start) break;
        value += (change & 1) != 0 ? ~(change >> 1) : change >> 1;
        until += in.uleb() * instruction_size_;
        if (address < until) return static_cast<int32_t>(value);
    }
    return std::nullopt;
}

GoTable::Call GoTable::place_at(const Function& function, uint64_t address) const {
    const int32_t file = value_at(function, number_at(function.record + file_table), address).value_or(-1);
    const int32_t line = value_at(function, number_at(function.record + line_table), address).value_or(-1);
    if (file < 0 || line < 0) return {};
    const uint32_t name = number_at(units_ + 4 * (uint64_t{number_at(function.record + unit_field)} + file));
    return {"", text_at(files_ + name), static_cast<uint32_t>(line)};
}

std::vector<GoTable::Call> GoTable::calls_at(uint64_t address) const {
    constexpr uint64_t inlined_index_table = 2;
    constexpr uint64_t inlined_tree_data = 3;
    constexpr size_t deepest = 100;
    const std::optional<Function> function = function_at(address);
    if (!function) return {};
    const uint64_t tables = function->record + record_size();
    const uint64_t count = number_at(function->record + table_count);
    const bool has_tree = count > inlined_index_table && number_at(tables - 4) >> 24 > inlined_tree_data;
    const uint32_t indices = has_tree ? number_at(tables + 4 * inlined_index_table) : 0;
    const uint64_t tree = data_ + number_at(tables + 4 * (count + inlined_tree_data));

    std::vector<Call> calls;
    for (int32_t index = 0;
         calls.size() < deepest && (index = value_at(*function, indices, address).value_or(-1)) >= 0;) {
        Cursor in(function_data_, tree + (has_first_lines_ ? 16 * uint64_t(index) + 4 : 20 * uint64_t(index) + 12));
        const uint64_t name = names_ + in.fixed<uint32_t>();
        const uint64_t call_site = function->range.start + in.fixed<uint32_t>();
        // A later Go may keep the tree elsewhere.
        if (!in.ok() || name >= units_ || !text_at(name - 1).empty() || !function->range.holds(call_site)) break;
        Call& call = calls.emplace_back(place_at(*function, std::exchange(address, call_site)));
        call.function = text_at(name);
        call.first_line = has_first_lines_ ? in.fixed<uint32_t>() : 0;
    }
    Call& outermost = calls.emplace_back(place_at(*function, address));
    outermost.function = text_at(names_ + number_at(function->record + name_field));
    outermost.first_line = has_first_lines_ ? number_at(function->record + first_line_field)
                                            : place_at(*function, function->range.start).line;
    return calls;
}

std::optional<AddressRange> GoTable::bounds_at(uint64_t address) const {
    const std::optional<Function> function = function_at(address);
    return function ? std::optional(function->range) : std::nullopt;
}

std::optional<unwind::ShortRule> GoTable::rule_at(uint64_t address) const {
    constexpr uint32_t is_top_frame = 1;
    constexpr uint32_t moves_stack = 2;
    const std::optional<Function> function = function_at(address);
    if (!function) return std::nullopt;
    const uint32_t flags = number_at(function->record + record_size() - 4) >> 8;
    const std::string_view name = text_at(names_ + number_at(function->record + name_field));
    // These begin the stack that they move to. Any callers are on another, which was not copied.
    const bool is_root = name == "runtime.mcall" || name == "runtime.clone" || name == "runtime.morestack" ||
                         name == "runtime.systemstack";
    if ((flags & is_top_frame) != 0 || is_root) return unwind::ShortRule{0, 1, 0, 0};
    const int32_t size = value_at(*function, number_at(function->record + stack_table), address).value_or(-1);
    if ((flags & moves_stack) != 0 || size < 0) return std::nullopt;
    return unwind::ShortRule::of_plain_frame(size);
}

}  // namespace fulcrum::binary
