#include "reckon/io/output_file.hpp"

#include <sys/stat.h>

#include <charconv>
#include <optional>
#include <string>

#include "host/core/message.hpp"
#include "host/io/file_name.hpp"
#include "host/io/gzip_stream.hpp"

namespace reckon::io {
namespace {

namespace fs = std::filesystem;

// What a path stands for, once its symbolic links are followed.
struct Target {
  fs::path path;
  int descriptor = -1;         // For /dev/stdout and its kin.
  std::optional<mode_t> mode;  // If it exists.

  fs::path folder() const { return path.has_parent_path() ? path.parent_path() : "."; }
  bool can_be_replaced() const { return descriptor < 0 && (!mode || S_ISREG(*mode)); }
};

Target follow_links(const fs::path& path) {
  constexpr int kMostLinks = 40;
  Target target = {.path = path, .mode = {}};
  for (int links = 0; links <= kMostLinks; ++links) {
    std::error_code error;
    if (fs::equivalent(target.folder(), "/dev/fd", error)) {
      const std::string number = target.path.filename().string();
      std::from_chars(number.data(), number.data() + number.size(), target.descriptor);
      return target;
    }
    const fs::path next = fs::read_symlink(target.path, error);
    if (error) return target;
    target.path = target.folder() / next;
  }
  throw_file_error("write", path, ELOOP);
}

Target find_writable_target(const fs::path& path) {
  if (path.empty()) throw_file_error("write", "a file with no name", ENOENT);
  Target target = follow_links(path);
  if (target.descriptor >= 0) return target;
  if (struct stat status = {}; stat(target.path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) throw_file_error("write", path, EISDIR);
    if (access(target.path.c_str(), W_OK) != 0) throw_file_error("write", path);
    target.mode = status.st_mode;
  } else if (errno != ENOENT) {
    throw_file_error("write", path);
  }
  if (target.can_be_replaced() && access(target.folder().c_str(), W_OK | X_OK) != 0) {
    throw_file_error("write", path);
  }
  return target;
}

}  // namespace

struct OutputFile::State {
  fs::path name;  // As the caller gave it.
  Target target;
  fs::path temporary;  // Empty if the target is written in place, and after the rename.
  Descriptor file;
  GzipStream stream;

  ~State() {
    if (!temporary.empty()) unlink(temporary.c_str());
  }

  void check(bool succeeded) const {
    if (!succeeded) throw_file_error("write", name);
  }

  void open_temporary() {
    const mode_t permissions = target.mode.value_or(0666) & 0777;
    for (int attempt = 0; temporary.empty(); ++attempt) {
      const fs::path path = target.folder() / message(".reckon-", getpid(), "-", attempt, ".tmp");
      file = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
      check(file.is_open() || errno == EEXIST);
      if (file.is_open()) temporary = path;
    }
    // Undoes the umask. Some file systems have no permissions, and refuse.
    if (target.mode) fchmod(file.get(), permissions);
  }
};

OutputFile::OutputFile(const fs::path& path) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.name = path;
  state.target = find_writable_target(path);
  if (state.target.can_be_replaced()) {
    state.open_temporary();
  } else {
    // A copy of an open descriptor shares its position, so that later output follows this.
    state.file = Descriptor(state.target.descriptor >= 0
                                ? fcntl(state.target.descriptor, F_DUPFD_CLOEXEC, 0)
                                : open(state.target.path.c_str(), O_WRONLY | O_CLOEXEC));
    state.check(state.file.is_open());
  }
  state.stream = open_gzip_stream(state.file, has_gzip_extension(path) ? "w1" : "wT");
  state.check(state.stream != nullptr);
}

OutputFile::OutputFile(OutputFile&&) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&&) noexcept = default;
OutputFile::~OutputFile() = default;

void OutputFile::write(std::string_view bytes) {
  state_->check(gzfwrite(bytes.data(), 1, bytes.size(), state_->stream.get()) == bytes.size());
}

void OutputFile::commit() {
  State& state = *state_;
  state.check(state.stream && gzflush(state.stream.get(), Z_FINISH) == Z_OK);
  state.check(gzclose(state.stream.release()) == Z_OK);
  if (state.temporary.empty()) return;
  // Some file systems report a full disk only now.
  state.check(fsync(state.file.get()) == 0 || errno == EINVAL);
  state.check(rename(state.temporary.c_str(), state.target.path.c_str()) == 0);
  state.temporary.clear();
}

void OutputFile::require_writable(const fs::path& path) { find_writable_target(path); }

}  // namespace reckon::io
