#pragma once

#include <reckon/reckon.hpp>

// Each replaces packed values, in its backend's memory, by their square roots.
void roots_on_cpu(const reckon::Context& context, reckon::VectorView<double> values, int steps);
void roots_on_gpu(const reckon::Context& context, reckon::VectorView<double> values, int steps);
