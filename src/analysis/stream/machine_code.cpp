#include "analysis/stream/machine_code.h"

#include <span>

#include "base/text.h"

namespace fulcrum::analysis {

MachineCode::Body MachineCode::read(const Catalog& catalog, const recording::Listing& listing) {
    const auto first = static_cast<uint32_t>(instructions_.size());
    Instruction next;
    for (const recording::ListedInstruction& listed : listing.instructions) {
        next.shown.address = listing.start + listed.offset;
        next.shown.text = listed.text;
        if (!listed.places.empty()) {
            next.origin = static_cast<uint32_t>(origins_.size());
            Origin& origin = origins_.emplace_back();
            for (const recording::Place& place : listed.places) {
                const recording::Function& function = catalog.functions[place.function];
                origin.places.push_back({function.name, catalog.files[place.file].path, place.line});
                origin.functions.push_back({function.name, catalog.files[function.file].path, function.line});
            }
            origin.source = catalog.source_at(listed.places.front().file, listed.places.front().line);
        }
        instructions_.push_back(next);
    }
    const std::span own = std::span(instructions_).subspan(first);
    for (const recording::ListedLoop& loop : listing.loops) {
        if (loop.first > loop.last || loop.last >= own.size()) continue;
        ++own[loop.first].shown.loops_begun;
        ++own[loop.last].shown.loops_ended;
    }
    uint32_t depth = 0;
    for (Instruction& instruction : own) {
        instruction.shown.loop_depth = depth += instruction.shown.loops_begun;
        depth -= instruction.shown.loops_ended;
    }
    return {file_name(catalog.modules[listing.module].path), first, static_cast<uint32_t>(instructions_.size())};
}

void MachineCode::begin_recording(const Catalog& catalog) {
    index_.emplace(catalog);
    by_listing_.clear();
    by_frame_.clear();
    for (const recording::Listing& listing : catalog.listings) {
        const recording::Module& module = catalog.modules[listing.module];
        const auto [entry, added] = bodies_.try_emplace({module.path, module.build_id, listing.start});
        if (added) entry->second = read(catalog, listing);
        by_listing_[&listing] = &entry->second;
    }
}

std::optional<uint32_t> MachineCode::instruction_of(recording::Id frame) {
    const auto [entry, added] = by_frame_.try_emplace(frame);
    if (!added) return entry->second;
    const auto [listing, at] = index_->of(frame);
    if (listing == nullptr) return std::nullopt;
    const Body& body = *by_listing_.at(listing);
    if (at < body.end - body.first) entry->second = body.first + at;
    return entry->second;
}

}  // namespace fulcrum::analysis
