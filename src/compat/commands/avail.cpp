// rocprof-sys-avail, which lists what fulcrum translates.
#include <fmt/format.h>
#include <pugixml.hpp>

#include <sstream>

#include "base/failure.h"
#include "base/patterns.h"
#include "collect/metrics/event_sampler.h"
#include "compat/commands/commands.h"
#include "compat/settings/catalogue.h"
#include "present/formats/csv.h"
#include "present/formats/json.h"
#include "present/formats/text_writer.h"

namespace fulcrum::compat {
namespace {

constexpr auto avail_flags = std::to_array<Flag>({
    {"-G --generate-config"},
    {"-F --config-format"},
    {"--force"},
    {"-S --settings"},
    {"-C --components"},
    {"-H --hw-counters"},
    {"-a --all"},
    {"-A --available"},
    {"-b --brief"},
    {"-d --description"},
    {"-c --categories"},
    {"-r --filter"},
    {"-R --category-filter"},
    {"--advanced"},
    {"--list-categories"},
    {"--list-keys"},
    {"--expand-keys"},
    {"--csv"},
    {"-M --markdown"},
    {"-O --output"},
});

struct Item {
    std::string name;
    std::string value;
    std::string meaning;
    std::string category;
};

// A pattern that begins with ~ leaves out what it matches.
class ItemFilter {
public:
    ItemFilter(Settings& settings, const std::string& flag)
        : wanted_(flag, some(settings, flag, false)), unwanted_(flag, some(settings, flag, true)) {}
    bool passes(const std::string& text) const {
        return (wanted_.empty() || wanted_.any_matches(lower_case(text))) && !unwanted_.any_matches(lower_case(text));
    }

private:
    static Words some(Settings& settings, const std::string& flag, bool negated) {
        Words patterns;
        for (const std::string& one : settings.words(flag)) {
            if (one.starts_with("~") == negated) patterns.push_back(lower_case(one.substr(negated ? 1 : 0)));
        }
        return patterns;
    }

    Patterns wanted_;
    Patterns unwanted_;
};

std::vector<Item> setting_items(Invocation& call) {
    std::vector<Item> items;
    const bool expands = call.settings.truth("--expand-keys");
    for (const KnownSetting& known : known_settings()) {
        const std::string value = call.settings.text(known.name);
        items.push_back({call.product.prefix + std::string(known.name),
                         expands ? call.placeholders().fill(value, call.settings) : value, known.meaning,
                         known.category});
    }
    return items;
}

std::vector<Item> counter_items(bool only_available) {
    std::map<std::string, std::string> events = papi_presets();
    for (const char* name : {"perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::CONTEXT-SWITCHES", "perf::CPU-MIGRATIONS"})
        events[name] = name;
    std::vector<Item> items;
    for (const auto& [name, event] : events) {
        try {
            collect::usable_events({event});
            items.push_back({name, "true", "--events " + event, "cpu"});
        } catch (const Failure&) {
            if (!only_available) items.push_back({name, "false", "--events " + event, "cpu"});
        }
    }
    return items;
}

std::string table_of(std::vector<Item> items, const char* subject, const char* value, Settings& settings) {
    const ItemFilter names(settings, "--filter");
    const ItemFilter categories(settings, "--category-filter");
    const Words wanted = settings.words("--categories");
    std::erase_if(items, [&](const Item& one) {
        return !names.passes(one.name + " " + one.meaning) || !categories.passes(one.category) ||
               (!wanted.empty() && std::ranges::none_of(wanted, [&](const std::string& name) {
                   return lower_case(name).ends_with(one.category);
               }));
    });
    const bool is_brief = settings.truth("--brief");
    const bool describes = settings.truth("--description") || !is_brief;
    items.insert(items.begin(), {subject, value, "IN FULCRUM"});
    const bool is_csv = settings.truth("--csv");
    std::string text;
    for (const Item& item : items) {
        Words cells = {item.name};
        if (!is_brief) cells.push_back(present::printable(item.value));
        if (describes) cells.push_back(item.meaning);
        for (std::string& cell : cells) cell = is_csv ? present::csv_cell(cell) : cell;
        text +=
            is_csv ? fmt::format("{}\n", fmt::join(cells, ",")) : fmt::format("| {:38} |\n", fmt::join(cells, " | "));
        if (&item == items.data() && !is_csv)
            text += fmt::format("|{}|\n", fmt::join(Words(cells.size(), std::string(40, '-')), "|"));
    }
    return text;
}

std::string config_text(const std::vector<Item>& items, const std::string& format, const Product& product) {
    std::string text;
    present::Json json;
    pugi::xml_document xml;
    pugi::xml_node xml_settings =
        xml.append_child("timemory_xml").append_child(product.project).append_child("settings");
    for (const Item& item : items) {
        if (find_known(setting_name(item.name))->is_fixed || item.name.ends_with("CONFIG_FILE")) continue;
        text += fmt::format("# {}\n{} = {}\n\n", item.meaning, item.name, item.value);
        json[product.project]["settings"][item.name] = {{"description", item.meaning}, {"value", item.value}};
        xml_settings.append_child(item.name.c_str()).append_child("value").text().set(item.value.c_str());
    }
    std::ostringstream xml_text;
    xml.save(xml_text);
    return format == "json" ? present::dump(json, 2) + "\n" : format == "xml" ? xml_text.str() : text;
}

void generate_config(Invocation& call) {
    Settings& settings = call.settings;
    std::filesystem::path path = settings.text("--generate-config");
    if (path.empty()) path = fmt::format("{}-config", call.product.command);
    Words formats = settings.list("--config-format", ",");
    if (const std::string ending = path.extension();
        ending == ".cfg" || ending == ".txt" || ending == ".json" || ending == ".xml") {
        formats.push_back(ending.substr(1));
        path.replace_extension();
    }
    if (formats.empty()) formats = {"txt"};
    const bool is_named_txt = settings.text("--generate-config").ends_with(".txt");
    std::map<std::string, std::string> files;
    for (const std::string& format : formats) {
        if (format != "cfg" && format != "txt" && format != "json" && format != "xml")
            throw Failure("--config-format is txt, json or xml, and not {}.", format);
        const std::string name = path.string() + "." + (format == "txt" && !is_named_txt ? "cfg" : format);
        if (!settings.truth("--force") && std::filesystem::exists(name))
            throw Failure("{} exists. --force replaces it.", name);
        files[name] = config_text(setting_items(call), format, call.product);
    }
    for (const auto& [name, text] : files) {
        save(FileNames().path_at(name), text);
        call.say("wrote " + name);
    }
}

std::string listing(Invocation& call) {
    Settings& settings = call.settings;
    std::set<std::string> names;
    if (settings.truth("--list-categories")) {
        for (const KnownSetting& known : known_settings()) names.insert(fmt::format("settings::{}\n", known.category));
    }
    if (settings.truth("--list-keys")) {
        const Placeholders known = call.placeholders();
        for (const auto& [key, value] : known.values())
            names.insert(settings.truth("--expand-keys") ? fmt::format("%{}% {}\n", key, value)
                                                         : fmt::format("%{}%\n", key));
    }
    std::string text = fmt::format("{}", fmt::join(names, ""));
    const bool all = settings.truth("--all");
    if (settings.truth("--components") || all) {
        text += table_of({{"wall_clock", "true", "fulcrum trace", "timing"},
                          {"trip_count", "true", "fulcrum trace", "timing"},
                          {"sampling_wall_clock", "true", "--sample", "sampling"},
                          {"sampling_cpu_clock", "true", "--sample", "sampling"},
                          {"sampling_percent", "true", "--sample", "sampling"}},
                         "COMPONENT", "AVAILABLE", settings);
    }
    if (settings.truth("--hw-counters") || all)
        text += table_of(counter_items(settings.truth("--available")), "HARDWARE COUNTER", "AVAILABLE", settings);
    if (settings.truth("--settings") || all || text.empty())
        text += table_of(setting_items(call), "ENVIRONMENT VARIABLE", "VALUE", settings);
    return text;
}

}  // namespace

int avail_command(Invocation& call, const Words& words) {
    Settings& settings = call.settings;
    call.read_words(words, avail_flags, "");
    call.tag = fmt::format("{}-avail", call.product.command);
    call.read_variables();
    call.read_config_files();
    // Nothing is hidden, all settings are available, and tables are Markdown.
    for (const char* flag : {"--advanced", "--available", "--markdown"}) settings.truth(flag);
    int status = 0;
    if (settings.has("--generate-config")) {
        generate_config(call);
    } else if (settings.has("--output")) {
        save(settings.text("--output"), listing(call));
    } else {
        status = call.host.print(listing(call));
    }
    for (const KnownSetting& known : known_settings()) settings.words(known.name);
    call.explain({settings.has("--hw-counters") ? "doctor" : "config"});
    return status;
}

}  // namespace fulcrum::compat
