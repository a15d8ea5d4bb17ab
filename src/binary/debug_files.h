#pragma once

#include "binary/elf_file.h"

namespace fulcrum::binary {

bool has_debug_info(const ElfFile& file);

// The separate debug file of `file`, which is at `path`: by build id, then by debug link, then from debuginfod.
// Looks where gdb does, and first under each folder of FULCRUM_DEBUG_PATH. Null if there is none that matches.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path);

// Ends any download in progress, and refuses later ones. Any thread may call it.
void cancel_downloads();

}  // namespace fulcrum::binary
