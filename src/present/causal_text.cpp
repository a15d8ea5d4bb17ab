#include "present/causal_text.h"

#include <fmt/core.h>

#include <cmath>

#include "base/files.h"
#include "present/format.h"

namespace fulcrum::present {
namespace {

using analysis::CurvePoint;
using analysis::Opportunity;

bool has_interval(const CurvePoint& point) { return point.low > -100 || point.high < 100; }
double margin_of(const CurvePoint& point) { return std::max(point.high - point.gain, point.gain - point.low); }

// An unnamed point is called by its file and line.
std::string unit_of(const Opportunity& opportunity) {
    if (opportunity.end_to_end) return "a run";
    const std::string& name = opportunity.progress_point;
    const bool is_place =
        name.find(':') != std::string::npos && std::isdigit(static_cast<unsigned char>(name.back())) != 0;
    return is_place ? "each visit to " + file_name(name) : "each \"" + name + "\"";
}

std::string code_of(const Opportunity& opportunity) {
    const std::string code =
        opportunity.is_function ? short_name(opportunity.function) : format_place(opportunity.file, opportunity.line);
    return opportunity.with_callees > opportunity.processor_time * 3 / 2 ? code + ", without its callees," : code;
}

// One scale for all the curves of a ranking, so that they can be compared by eye.
class Plot {
public:
    Plot(const std::vector<const Opportunity*>& shown, const Screen& screen)
        : unicode_(screen.unicode),
          width_(screen.width == 0 ? 30 : std::clamp<double>(static_cast<double>(screen.width) - 50, 8, 40)) {
        for (const Opportunity* opportunity : shown) {
            for (const CurvePoint& point : opportunity->curve) {
                if (!point.differs_from_zero()) continue;
                least_ = std::min(least_, std::max(point.gain, -100.0));
                most_ = std::max(most_, point.gain);
            }
        }
    }

    std::string bar(const CurvePoint& point) const {
        const long zero = cell(0);
        const long gain = cell(point.gain);
        std::string drawn;
        for (long at = 0; at <= cell(most_); ++at) {
            const bool filled = at >= std::min(zero, gain) && at <= std::max(zero, gain);
            const bool possible = at >= cell(point.low) && at <= cell(point.high);
            drawn += at == zero ? (unicode_ ? "│" : "|")
                     : filled   ? (unicode_ ? "█" : "#")
                     : possible ? (unicode_ ? "░" : ".")
                                : " ";
        }
        return drawn;
    }

private:
    long cell(double gain) const {
        return std::lround((std::clamp(gain, least_, most_) - least_) / (most_ - least_) * width_);
    }

    bool unicode_;
    double width_;
    double least_ = -5;
    double most_ = 25;
};

void write_opportunity(Page& page, const Opportunity& opportunity, size_t rank, const Plot& plot,
                       Nanos processor_time) {
    const std::string indent(5, ' ');
    page.line();
    page.paragraph(fmt::format("{:>3}. ", rank), prediction(opportunity));
    const std::string where =
        opportunity.is_function ? format_place(opportunity.file, opportunity.line) : short_name(opportunity.function);
    page.line(fmt::format("{}{} of the processor time{}{}", indent,
                          format_share(opportunity.processor_time, processor_time), where.empty() ? "" : ", in ",
                          where));
    if (!opportunity.is_function && !opportunity.source.empty()) page.line(indent + trimmed(opportunity.source));
    for (const CurvePoint& point : opportunity.curve) {
        page.line(fmt::format("{}{:>3}% less  {} {:>6.1f}% ± {:<4} {} {}", indent, point.speedup, plot.bar(point),
                              point.gain, has_interval(point) ? fmt::format("{:.1f}", margin_of(point)) : "?",
                              point.experiments, point.experiments == 1 ? "experiment" : "experiments"));
    }
}

}  // namespace

std::string prediction(const Opportunity& opportunity) {
    const CurvePoint& point = opportunity.curve[opportunity.headline];
    const std::string lead =
        fmt::format("if {} took {}% less time, {} ", code_of(opportunity), point.speedup, unit_of(opportunity));
    const char* direction = point.gain >= 0 ? "less" : "more";
    if (!has_interval(point))
        return lead + fmt::format("might take {:.0f}% {}, but one experiment is too few to tell", std::abs(point.gain),
                                  direction);
    const int decimals = margin_of(point) < 0.95 ? 1 : 0;
    const std::string amount =
        fmt::format("{:.{}f}% ± {:.{}f} {}", std::abs(point.gain), decimals, margin_of(point), decimals, direction);
    if (point.differs_from_zero()) return lead + "would take " + amount;
    constexpr double narrow = 5;
    return lead + (margin_of(point) <= narrow ? "would not measurably change (" + amount + ")"
                                              : "might take " + amount + ": too uncertain to tell");
}

void write_ranking(Page& page, const analysis::Profile& profile, size_t most) {
    std::vector<std::string> units;
    for (const Opportunity& opportunity : profile.causal) {
        if (std::ranges::find(units, unit_of(opportunity)) == units.end()) units.push_back(unit_of(opportunity));
    }
    for (const std::string& unit : units) {
        std::vector<const Opportunity*> shown;
        for (const Opportunity& opportunity : profile.causal) {
            if (unit_of(opportunity) == unit) shown.push_back(&opportunity);
        }
        page.heading("What to optimise, to shorten " + unit);
        const Plot plot(shown, page.screen());
        page.paragraph(
            "", "A bar is the gain when the code takes that much less time, and its faint end the 95% interval.");
        // That the hottest code is not worth the effort is part of the answer, wherever it ranks.
        const Opportunity* hottest = std::ranges::max(shown, {}, &Opportunity::processor_time);
        size_t hidden = 0;
        for (size_t i = 0; i < shown.size(); ++i) {
            if (i < most || shown[i] == hottest) {
                write_opportunity(page, *shown[i], i + 1, plot, profile.processor_time);
            } else {
                ++hidden;
            }
        }
        if (hidden != 0) page.line(fmt::format("     and {} more, which --top shows", hidden));
    }
}

}  // namespace fulcrum::present
