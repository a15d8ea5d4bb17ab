#include "binary/patch/windows.h"

namespace fulcrum::binary {
namespace {

constexpr uint32_t nowhere = FunctionBody::none;
constexpr uint32_t furthest_back = 8;
constexpr uint32_t longest_donor = 20;
constexpr unsigned most_borrowings = 2;

// In rough proportion to what each costs a call, and to how likely it is to fail.
constexpr unsigned cost_of_straddling = 1;
constexpr unsigned cost_of_long_branch = 2;
constexpr unsigned cost_of_hop = 5;
constexpr unsigned cost_of_short_branch = 6;

constexpr bool has_hops = short_jump_size < long_jump_size;
bool needs_hop(const Window& window) { return has_hops && window.jump_size == short_jump_size; }

// `from` is the end of the short jump.
bool in_reach(uint32_t from, uint32_t target) { return has_hops && target - from + 128 < 256; }

}  // namespace

Windows::Windows(const FunctionBody& body, Lender neighbours) : body_(body), neighbours_(std::move(neighbours)) {
    window_of_.assign(body.size(), nowhere);
    for (const FunctionBody::Step& step : body.steps()) {
        if (!step.dead) continue;
        if (state_.padding.empty() || state_.padding.back().end != step.address)
            state_.padding.push_back({step.address, step.address});
        state_.padding.back().end = step.end();
    }
}

AddressRange* Windows::padding_at(uint32_t address) {
    const auto found = std::ranges::lower_bound(state_.padding, address, {}, &AddressRange::start);
    return found != state_.padding.end() && found->start == address ? &*found : nullptr;
}

// The shortest window from `first` that holds `step` and has room for its jump.
std::optional<Windows::Option> Windows::shape(uint32_t first, uint32_t step, uint32_t jump_size) {
    Option option = {{first, step + 1, jump_size}};
    Window& window = option.window;
    while (bytes_in(window) < jump_size) {
        if (!body_.adjoins_next(window.end - 1)) return std::nullopt;
        if (body_[window.end].dead) {
            const AddressRange* padding = padding_at(body_[window.end].address);
            option.padding = jump_size - bytes_in(window);
            if (padding == nullptr || padding->end - padding->start < option.padding) return std::nullopt;
            break;
        }
        if (!is_free(window.end) || body_[window.end].entered) return std::nullopt;
        ++window.end;
    }
    // Only a jump within one aligned word can be taken out again while threads run.
    const bool straddles = body_[first].address % 8 + jump_size > 8;
    option.cost =
        cost_of_branches(window) + (needs_hop(window) ? cost_of_hop : 0) + (straddles ? cost_of_straddling : 0);
    return option;
}

std::optional<Windows::Option> Windows::plain(uint32_t first, uint32_t last, uint32_t limit) {
    const auto option = shape(first, last, long_jump_size);
    if (!option || option->window.end > limit) return std::nullopt;
    for (uint32_t i = first; i < option->window.end; ++i) {
        if (!is_free(i) || (i != first && (body_.is_target(i) || !body_.adjoins_next(i - 1)))) return std::nullopt;
    }
    return option;
}

bool Windows::cover_plainly(uint32_t first, uint32_t last, uint32_t limit) {
    const auto option = plain(first, last, limit);
    if (option) place(*option);
    return option.has_value();
}

bool Windows::cover_all(uint32_t first, uint32_t last) {
    for (uint32_t i = first; i <= last; ++i) {
        if (!is_free(i) || (i != first && (body_[i].entered || !body_.adjoins_next(i - 1)))) return false;
    }
    const Option option = {{first, last + 1, long_jump_size}};
    if (bytes_in(option.window) < long_jump_size) return false;
    State before = state_;
    if (apply(option, 0)) return true;
    go_back_to(std::move(before));
    return false;
}

unsigned Windows::cost_of_branches(const Window& window) const {
    unsigned cost = 0;
    for (uint32_t i = window.first + (window.jump_size != 0 ? 1 : 0); i < window.end; ++i) {
        for (const uint32_t source : body_.sources_of(i)) {
            if (covers(source) || (source >= window.first && source < window.end)) continue;
            cost += body_[source].field_size == 4 ? cost_of_long_branch : cost_of_short_branch;
        }
    }
    return cost;
}

std::vector<Windows::Option> Windows::options_for(uint32_t step) {
    std::vector<Option> options;
    for (uint32_t first = step; step - first <= furthest_back; --first) {
        const bool has_previous = first != 0 && body_.adjoins_next(first - 1);
        const bool falls_in = has_previous && !body_[first - 1].ends_flow() && !body_[first - 1].dead;
        for (const uint32_t jump_size : {long_jump_size, short_jump_size, 0U}) {
            if (jump_size == 0 && (falls_in || body_[first].entered)) continue;
            if (const auto option = shape(first, step, jump_size)) options.push_back(*option);
            if (!options.empty() && options.back().cost == 0) return {options.back()};
        }
        if (body_[first].entered || !has_previous) break;
        if (covers(first - 1)) {
            const Window added = {first, step + 1, 0};
            options.push_back({added, 0, window_of(first - 1), cost_of_branches(added)});
        }
        if (!is_free(first - 1)) break;
    }
    std::ranges::stable_sort(options, {}, &Option::cost);
    return options;
}

void Windows::set_window_of(const Window& window, uint32_t index) {
    std::fill(window_of_.begin() + window.first, window_of_.begin() + window.end, index);
}

void Windows::go_back_to(State earlier) {
    for (const Window& window : state_.windows) set_window_of(window, nowhere);
    state_ = std::move(earlier);
    for (uint32_t index = 0; index < state_.windows.size(); ++index) set_window_of(state_.windows[index], index);
}

uint32_t Windows::place(const Option& option) {
    const Window& window = option.window;
    const auto index = option.joins != nowhere ? option.joins : static_cast<uint32_t>(state_.windows.size());
    if (option.joins == nowhere) state_.windows.push_back(window);
    state_.windows[index].end = window.end;
    set_window_of(window, index);
    if (option.padding != 0) padding_at(body_[window.end].address)->start += option.padding;
    return index;
}

bool Windows::apply(const Option& option, unsigned depth) {
    const Window& window = option.window;
    const uint32_t index = place(option);
    if (needs_hop(window)) {
        const uint32_t from = body_[window.first].address + short_jump_size;
        uint32_t hop = find_hop(from);
        if (hop == 0) hop = make_or_borrow_hop(from);
        if (hop == 0) return false;
        state_.windows[index].hop = hop;
    }
    for (uint32_t i = window.first + (window.jump_size != 0 ? 1 : 0); i < window.end; ++i) {
        for (const uint32_t source : body_.sources_of(i)) {
            if (!redirect(source, depth)) return false;
        }
    }
    return true;
}

bool Windows::cover(uint32_t step, unsigned depth) {
    if (covers(step)) return true;
    if (!is_free(step)) return false;
    for (const Option& option : options_for(step)) {
        if (option.cost <= cost_of_straddling) return apply(option, depth);
        State before = state_;
        if (apply(option, depth)) return true;
        go_back_to(std::move(before));
    }
    return false;
}

bool Windows::cover_call(uint32_t step) {
    moved_call_ = step;
    const bool is_covered = cover(step);
    moved_call_ = nowhere;
    return is_covered;
}

bool Windows::redirect_branches_to(uint32_t step) {
    if (body_.sources_of(step).empty()) return true;
    State before = state_;
    if (std::ranges::all_of(body_.sources_of(step), [&](uint32_t source) { return redirect(source, 0); })) return true;
    go_back_to(std::move(before));
    return false;
}

bool Windows::redirect(uint32_t branch, unsigned depth) {
    if (covers(branch) || std::ranges::count(state_.detours, branch, &Detour::branch) != 0) return true;
    if (!body_[branch].can_move()) return false;
    uint32_t hop = 0;
    if (body_[branch].field_size != 4 && (hop = find_hop(body_[branch].end())) == 0) {
        if (depth < most_borrowings && cover(branch, depth + 1)) return true;
        if ((hop = make_or_borrow_hop(body_[branch].end())) == 0) return false;
    }
    state_.detours.push_back({branch, hop});
    return true;
}

// Never where an instruction began: an unwinder must be able to tell the hop from what a trampoline stands for.
uint32_t Windows::borrow_from(Window& window, uint32_t from) {
    const uint32_t spare = body_[window.first].address + window.jump_size;
    const uint32_t end = body_[window.end - 1].end();
    uint32_t hop = spare + window.lent;
    if (hop + long_jump_size > end) return 0;
    while (hop < end && body_.find(hop) != nowhere) ++hop;
    if (hop + long_jump_size > end || !in_reach(from, hop)) return 0;
    window.lent = hop + long_jump_size - spare;
    return hop;
}

// Padding is used from its end, since a window may yet want its start.
uint32_t Windows::hop_in_padding(uint32_t from) {
    for (AddressRange& padding : state_.padding) {
        const auto hop = static_cast<uint32_t>(padding.end - long_jump_size);
        if (padding.end - padding.start < long_jump_size || !in_reach(from, hop)) continue;
        padding.end = hop;
        return hop;
    }
    return 0;
}

uint32_t Windows::find_hop(uint32_t from) {
    if (const uint32_t hop = hop_in_padding(from)) return hop;
    for (Window& window : state_.windows) {
        if (const uint32_t hop = borrow_from(window, from)) return hop;
    }
    return 0;
}

// Frees bytes nearby, by lengthening a window or by moving instructions that need no probe.
uint32_t Windows::make_hop(uint32_t from) {
    const auto nearest =
        std::ranges::lower_bound(body_.steps(), from - std::min(from, 160U), {}, &Instruction::address);
    for (auto i = static_cast<uint32_t>(nearest - body_.steps().begin());
         i < body_.size() && body_[i].address < from + 128; ++i) {
        if (covers(i) ? all()[window_of(i)].first != i : !is_free(i)) continue;
        Window window = covers(i) ? all()[window_of(i)] : Window{i, i + 1, long_jump_size};
        uint32_t hop = 0;
        while ((hop = borrow_from(window, from)) == 0 && bytes_in(window) < window.lent + longest_donor &&
               body_.adjoins_next(window.end - 1) && is_free(window.end) && !body_.is_target(window.end))
            ++window.end;
        if (hop == 0) continue;
        state_.windows[place({window, 0, window_of(i)})] = window;
        return hop;
    }
    return 0;
}

uint32_t Windows::make_or_borrow_hop(uint32_t from) {
    const uint32_t hop = make_hop(from);
    return hop == 0 && neighbours_ ? neighbours_(from) : hop;
}

uint32_t Windows::lend_hop(uint32_t from) {
    const uint32_t hop = find_hop(from);
    return hop != 0 ? hop : make_hop(from);
}

}  // namespace fulcrum::binary
