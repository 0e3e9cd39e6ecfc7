// Every failure is one of these exceptions. The message names the row, state or option at fault.
#pragma once

#include <stdexcept>

namespace reckon {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The data, the model or an option is not valid.
class InvalidInput : public Error {
 public:
  using Error::Error;
};

/// A file cannot be opened, read or written.
class FileError : public Error {
 public:
  using Error::Error;
};

/// The input is valid, but no trustworthy answer exists or can be reached.
class NoAnswer : public Error {
 public:
  using Error::Error;
};

/// The backend that was asked for is not there, or a call to it failed.
class BackendError : public Error {
 public:
  using Error::Error;
};

/// The work needs more host or device memory than the budget or the machine allows.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace reckon
