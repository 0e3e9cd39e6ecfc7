#pragma once

#include <cstddef>
#include <filesystem>

namespace reckon {

/// The least of Linux's MemAvailable and the room under each cgroup limit (v1 or v2) above this
/// process, read from proc/ and sys/ below `root`. SIZE_MAX when none of them is there.
std::size_t memory_headroom(const std::filesystem::path& root);

}  // namespace reckon
