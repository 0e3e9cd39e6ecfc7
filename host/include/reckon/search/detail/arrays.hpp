// Arrays that take memory only as it is touched, which std::vector cannot promise.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "reckon/core/memory.hpp"

namespace reckon::search::detail {

/// Grows by realloc, which moves large blocks by their pages, with no second copy.
template <class T>
class Growing {
 public:
  std::size_t size() const { return size_; }
  T& operator[](std::size_t i) const { return static_cast<T*>(data_.get())[i]; }
  void clear() { size_ = 0; }
  void pop_back() { --size_; }
  void push_back(const T& value) {
    if (size_ == capacity_) grow();
    std::construct_at(&(*this)[size_++], value);
  }

 private:
  [[gnu::noinline]] void grow() {
    const std::size_t capacity = std::max<std::size_t>(64, 2 * size_);
    void* old = data_.release();
    void* moved = std::realloc(old, capacity * sizeof(T));
    data_.reset(moved != nullptr ? moved : old);
    if (moved == nullptr) reckon::detail::throw_out_of_host_memory(1.0 * capacity * sizeof(T));
    capacity_ = capacity;
  }

  reckon::detail::Allocation data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// From calloc, whose large blocks cost nothing until they are written.
template <class T>
class Zeroed {
 public:
  std::size_t size() const { return size_; }
  T* data() const { return static_cast<T*>(data_.get()); }
  T& operator[](std::size_t i) const { return data()[i]; }

  void renew(std::size_t size) {
    *this = {};
    data_.reset(std::calloc(std::max<std::size_t>(size, 1), sizeof(T)));
    if (!data_) reckon::detail::throw_out_of_host_memory(1.0 * size * sizeof(T));
    size_ = size;
  }

 private:
  reckon::detail::Allocation data_;
  std::size_t size_ = 0;
};

}  // namespace reckon::search::detail
