// The formats behind read_mdp.
#pragma once

#include <functional>

#include "host/io/words.hpp"
#include "reckon/io/mdp_file.hpp"

namespace reckon::io {

MdpFile read_mdp_table(InputFile& file, const MdpFileOptions& options);
MdpFile read_mdp_arrays(InputFile& file, const MdpFileOptions& options);
MdpFile read_cassandra(InputFile& file, const MdpFileOptions& options);
MdpFile read_prism(InputFile& file, const MdpFileOptions& options);
GridFile read_grid(InputFile& file, const TextOptions& options);

/// Calls `build` with the names and the terminal states, and puts the file's name in its errors.
MdpFile finish_mdp(const InputFile& file, MdpDescription description, const MdpFileOptions& options,
                   const std::function<Mdp(const MdpOptions&)>& build);

}  // namespace reckon::io
