#include "skiff/framework/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "skiff/phi/common/enforce.h"

namespace skiff::framework {
namespace {

namespace errors = phi::errors;

phi::EnforceNotMet SystemError(std::string_view action, const std::string& path) {
  const int code = errno;
  return {code == ENOENT ? phi::ErrorCode::kNotFound : phi::ErrorCode::kUnavailable,
          phi::Format("cannot %s %s: %s", action, path, std::generic_category().message(code))};
}

// Renaming over /dev/null or /dev/stdout would replace it, for everybody.
bool IsReplaceable(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  const bool is_descriptor = fs::read_symlink(path, ignored).native().starts_with("/proc/");
  return !fs::exists(status) || (fs::is_regular_file(status) && !is_descriptor);
}

}  // namespace

ByteReader::ByteReader(const std::string& path) : name_(path) {
  // Checked first, because opening a pipe would block.
  struct stat status = {};
  PADDLE_ENFORCE_EQ(stat(path.c_str(), &status), 0, SystemError("read", path));
  PADDLE_ENFORCE(S_ISREG(status.st_mode),
                 errors::InvalidArgument("cannot read %s: it is not a regular file", path));
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  PADDLE_ENFORCE_NOT_NULL(file, SystemError("read", path));
  file_.reset(file, [](std::FILE* open) { std::fclose(open); });
  size_ = static_cast<size_t>(status.st_size);
}

ByteReader::ByteReader(std::string_view bytes, std::string name)
    : name_(std::move(name)), buffer_(bytes.data()), size_(bytes.size()) {}

void ByteReader::Require(size_t size) const {
  PADDLE_ENFORCE_LE(
      size, remaining(),
      errors::InvalidArgument("%s is truncated: it has %d bytes, and %d are needed from byte %d",
                              name_, size_, size, position_));
}

void ByteReader::Read(void* destination, size_t size) {
  Require(size);
  if (size == 0) return;
  if (file_ == nullptr) {
    std::memcpy(destination, buffer_ + position_, size);
  } else if (std::fread(destination, 1, size, file_.get()) != size) {
    PADDLE_ENFORCE(!std::ferror(file_.get()), SystemError("read", name_));
    PADDLE_THROW(errors::Unavailable("%s was truncated while it was read", name_));
  }
  position_ += size;
}

std::string ByteReader::ReadString(size_t size) {
  Require(size);
  std::string bytes(size, '\0');
  Read(bytes.data(), size);
  return bytes;
}

std::string ByteReader::Peek(size_t size) {
  std::string bytes = ReadString(std::min(size, remaining()));
  Seek(position_ - bytes.size());
  return bytes;
}

void ByteReader::Skip(size_t size) {
  Require(size);
  Seek(position_ + size);
}

void ByteReader::Seek(size_t position) {
  position_ = position;
  PADDLE_ENFORCE(
      file_ == nullptr || fseeko(file_.get(), static_cast<off_t>(position_), SEEK_SET) == 0,
      SystemError("read", name_));
}

AtomicFileWriter::AtomicFileWriter(std::string path) : path_(std::move(path)) {
  PADDLE_ENFORCE(IsReplaceable(path_),
                 errors::InvalidArgument("cannot write %s: it is not a regular file", path_));
  int count = 0;
  do {
    temporary_path_ = phi::Format("%s.%d-%d.tmp", path_, getpid(), count++);
    descriptor_ = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  PADDLE_ENFORCE_GE(descriptor_, 0, SystemError("write", path_));
}

AtomicFileWriter::~AtomicFileWriter() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void AtomicFileWriter::Write(const void* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = write(descriptor_, static_cast<const char*>(bytes) + done, size - done);
    if (count < 0 && errno == EINTR) continue;
    PADDLE_ENFORCE_GE(count, 0, SystemError("write", path_));
    done += static_cast<size_t>(count);
  }
}

void AtomicFileWriter::Sync() {
  PADDLE_ENFORCE_EQ(fsync(descriptor_), 0, SystemError("write", path_));
}

void AtomicFileWriter::Close() {
  if (descriptor_ < 0) return;
  PADDLE_ENFORCE_EQ(close(std::exchange(descriptor_, -1)), 0, SystemError("write", path_));
}

void AtomicFileWriter::Commit() {
  Close();
  PADDLE_ENFORCE_EQ(std::rename(temporary_path_.c_str(), path_.c_str()), 0,
                    SystemError("write", path_));
  temporary_path_.clear();
}

std::string ReadFile(const std::string& path) {
  ByteReader reader(path);
  return reader.ReadString(reader.remaining());
}

void WriteFile(const std::string& path, std::string_view bytes) {
  AtomicFileWriter writer(path);
  writer.Write(bytes);
  writer.Commit();
}

void CreateFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  PADDLE_ENFORCE(!error,
                 errors::Unavailable("cannot create the folder %s: %s", path, error.message()));
}

}  // namespace skiff::framework
