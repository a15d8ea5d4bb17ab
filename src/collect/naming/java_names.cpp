// The encodings are those of HotSpot's ScopeDesc, CompressedLineNumberReadStream and UNSIGNED5.
#include "collect/naming/java_names.h"

#include <algorithm>
#include <filesystem>

#include "binary/names.h"

namespace fulcrum::collect {

using binary::JitPlace;

std::vector<JitPlace> JavaNames::places_at(wire::Frame frame) {
    constexpr size_t longest_name = 100;
    memory_.refresh();
    if (wire::is_interpreted_java(frame)) {
        const std::optional<JitPlace> place = place_in(frame.address, frame.module - wire::first_java_module);
        return place ? std::vector{*place} : std::vector<JitPlace>();
    }
    const uint64_t blob = java_.blob_at(memory_, frame.address);
    const std::string kind = blob != 0 ? memory_.text_at(memory_.word_at(blob + java_.blob_name), longest_name) : "";
    if (kind.ends_with("nmethod")) return compiled_places(blob, frame.address);
    return kind.empty() ? std::vector<JitPlace>() : std::vector{JitPlace{kind, binary::built_in_file}};
}

uint64_t JavaNames::identity_at(wire::Frame frame, Nanos now) {
    if (now > refreshed_at_ + 10 * millisecond) {
        refreshed_at_ = now;
        memory_.refresh();
    }
    if (wire::is_interpreted_java(frame)) return memory_.word_at(frame.address + java_.method_constants);
    const uint64_t blob = java_.blob_at(memory_, frame.address);
    return blob != 0 ? blob ^ uint64_t { memory_.number_at(blob + java_.blob_compile_id, 4) } << 40 : 0;
}

// Five bytes at most, of which all but the last are 192 or more. Since JDK 20 none of them is 0.
uint32_t JavaNames::take_number(uint64_t& address) {
    const uint32_t excess = memory_.number_at(java_.major_version, 4) >= 20 ? 1 : 0;
    uint32_t sum = 0;
    for (unsigned shift = 0; shift < 30; shift += 6) {
        const uint32_t byte = memory_.number_at(address++, 1);
        sum += (byte - excess) << shift;
        if (byte < 192) break;
    }
    return sum;
}

// The places are in order, and each describes the code that ends at it.
uint32_t JavaNames::scope_at(uint64_t first, uint64_t end, uint64_t offset) {
    const uint64_t count = end > first && java_.place_size != 0 ? (end - first) / java_.place_size : 0;
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        const uint64_t middle = (low + high) / 2;
        const auto ends_at =
            static_cast<int32_t>(memory_.number_at(first + middle * java_.place_size + java_.place_code, 4));
        ends_at > static_cast<int64_t>(offset) ? high = middle : low = middle + 1;
    }
    return low < count ? memory_.number_at(first + low * java_.place_size + java_.place_scope, 4) : 0;
}

std::vector<JitPlace> JavaNames::compiled_places(uint64_t blob, uint64_t address) {
    constexpr size_t deepest = 100;
    const auto word = [&](uint64_t field) { return memory_.word_at(blob + field); };
    const auto number = [&](uint64_t field) { return memory_.number_at(blob + field, 4); };
    // JDK 23 moved the places out of the blob, and JDK 25 the methods.
    const bool is_apart = java_.blob_immutable_data != 0;
    const uint64_t base = is_apart ? word(java_.blob_immutable_data) : blob;
    const uint64_t end = base + number(is_apart ? java_.blob_scopes_offset : java_.blob_dependencies);
    const uint64_t scopes = is_apart ? end : word(java_.blob_scopes);
    const uint64_t methods = is_apart ? word(java_.blob_mutable_data) + number(java_.blob_relocation_size)
                                      : blob + number(java_.blob_metadata);
    const bool is_known = !is_apart || java_.blob_mutable_data != 0;
    uint32_t scope =
        is_known ? scope_at(base + number(java_.blob_places), end, address - java_.code_of(memory_, blob)) : 0;

    std::vector<JitPlace> places;
    while (scope != 0 && places.size() < deepest) {
        uint64_t at = scopes + scope;
        scope = take_number(at);
        const uint64_t method = memory_.word_at(methods + 8 * (uint64_t{take_number(at)} - 1));
        // It is stored plus one, and a method's entry is -1.
        const std::optional<JitPlace> place = place_in(method, std::max(take_number(at), 1U) - 1);
        if (!place) break;
        places.push_back(*place);
    }
    if (scope == 0 && !places.empty()) return places;
    const std::optional<JitPlace> whole = place_in(word(java_.blob_method), 0);
    return whole ? std::vector{*whole} : std::vector<JitPlace>();
}

std::string JavaNames::symbol_at(uint64_t symbol) {
    const size_t size = memory_.number_at(symbol + java_.symbol_length, 2);
    std::string text = memory_.text_at(symbol + java_.symbol_text, size);
    const bool is_text = text.size() == size && std::ranges::none_of(text, [](uint8_t byte) { return byte < ' '; });
    return is_text ? text : "";
}

std::optional<JitPlace> JavaNames::place_in(uint64_t method, uint32_t index) {
    const uint64_t constants = memory_.word_at(method + java_.method_constants);
    const uint64_t pool = memory_.word_at(constants + java_.constants_pool);
    const auto constant = [&](uint64_t field) {
        const uint64_t number = memory_.number_at(field, 2);
        return number != 0 ? symbol_at(memory_.word_at(pool + java_.pool_size + 8 * number)) : "";
    };
    std::string holder = symbol_at(memory_.word_at(memory_.word_at(pool + java_.pool_class) + java_.class_name));
    const std::string name = constant(constants + java_.constants_name);
    if (holder.empty() || name.empty()) return std::nullopt;
    const std::string source = java_.pool_source != 0 ? constant(pool + java_.pool_source) : "";

    JitPlace place = {
        "", source.empty() ? binary::built_in_file : located(holder.substr(0, holder.rfind('/') + 1) + source)};
    // A hidden class, such as a lambda's, has its address in its name.
    holder.resize(std::min(holder.find("+0x"), holder.size()));
    std::ranges::replace(holder, '/', '.');
    place.function = binary::within_limit(holder + "." + name);
    const bool has_lines = (memory_.number_at(constants + java_.constants_flags, 1) & 1) != 0;
    if (has_lines)
        find_lines(constants + java_.constants_size + memory_.number_at(constants + java_.constants_code_size, 2),
                   index, place);
    return place;
}

// A byte has a step in the bytecode and one in the lines. 0xff says that two longer ones follow, and 0 is the end.
void JavaNames::find_lines(uint64_t table, uint32_t index, JitPlace& place) {
    constexpr size_t most_lines = 1 << 16;
    const auto take_signed = [&] {
        const uint32_t number = take_number(table);
        return (number & 1) != 0 ? ~(number >> 1) : number >> 1;
    };
    uint32_t start = 0;
    uint32_t line = 0;
    uint32_t nearest = 0;
    for (size_t i = 0; i < most_lines; ++i) {
        const uint32_t steps = memory_.number_at(table++, 1);
        if (steps == 0) return;
        start += steps == 0xff ? take_signed() : steps >> 3;
        line += steps == 0xff ? take_signed() : steps & 7;
        if (i == 0 || line < place.first_line) place.first_line = line;
        if (start <= index && start >= nearest) std::tie(nearest, place.line) = std::pair(start, line);
    }
}

// A class knows only its package and its file's name.
std::string JavaNames::located(const std::string& path) {
    const auto [entry, added] = sources_.try_emplace(path, path);
    std::error_code ignored;
    const std::filesystem::path folder = added ? std::filesystem::read_symlink(proc_path(pid_, "cwd"), ignored) : "";
    for (const char* root : {"", "src", "src/main/java", "src/main/kotlin", "src/main/scala"}) {
        if (!folder.empty() && std::filesystem::is_regular_file(folder / root / path, ignored))
            return entry->second = folder / root / path;
    }
    return entry->second;
}

}  // namespace fulcrum::collect
