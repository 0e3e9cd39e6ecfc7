// The *bridge.cpp files give Python a C interface, so that reckon and its peers run in one process
// on the same arrays. Functions that can fail return a message, or null.
#pragma once

#include <exception>
#include <string>

template <class Function>
const char* guarded(const Function& function) {
  thread_local std::string failure;
  try {
    function();
    return nullptr;
  } catch (const std::exception& error) {
    failure = error.what();
    return failure.c_str();
  }
}
