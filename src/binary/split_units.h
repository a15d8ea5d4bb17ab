// The split units that libdw 0.188 cannot find: those in a .dwp package, and those that -gsplit-dwarf=single leaves in
// the object file. Each is handed to it as a .dwo file in memory, with a skeleton that names that file.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <optional>

#include "binary/debug_sections.h"

namespace fulcrum::binary {

class SplitUnits {
public:
    // `file` has the skeletons, and `path` is where its program or library is.
    SplitUnits(const ElfFile& file, const std::string& path) : file_(file), package_path_(path + ".dwp") {}

    // `object_path` is the file that the skeleton names.
    std::optional<Dwarf_Die> find(Dwarf_Die skeleton, const std::string& object_path);

private:
    struct Unit {
        std::string skeleton;
        std::unique_ptr<Elf, int (*)(Elf*)> elf = {nullptr, elf_end};
        std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf = {nullptr, dwarf_end};
        std::optional<Dwarf_Die> tree;
    };

    void link(Unit& unit, Dwarf_Die skeleton, uint64_t id, const std::string& dwo) const;

    const ElfFile& file_;
    std::string package_path_;  // Until it is opened.
    std::unique_ptr<ElfFile> package_;
    std::optional<DebugSections> package_sections_;
    std::map<uint64_t, Unit> units_;
};

}  // namespace fulcrum::binary
