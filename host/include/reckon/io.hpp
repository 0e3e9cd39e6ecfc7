// The file formats, in the target reckon::io. docs/files.md describes them.
#pragma once

#include "reckon/io/csp_file.hpp"
#include "reckon/io/csv_writer.hpp"
#include "reckon/io/game_file.hpp"
#include "reckon/io/mdp_file.hpp"
#include "reckon/io/model_file.hpp"
#include "reckon/io/network_file.hpp"
#include "reckon/io/output_file.hpp"
#include "reckon/io/reading.hpp"
#include "reckon/io/search_file.hpp"
#include "reckon/io/table.hpp"
