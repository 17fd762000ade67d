// Reading and writing files. Every error names the file and the system's reason.
#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace skiff::framework {

// Reads a regular file or a buffer from its start. It knows how much is left, so that a caller can
// check a length before allocating for it.
class ByteReader {
 public:
  explicit ByteReader(const std::string& path);
  // `bytes` must outlive the reader; `name` stands for them in messages.
  ByteReader(std::string_view bytes, std::string name);

  const std::string& name() const { return name_; }
  size_t remaining() const { return size_ - position_; }

  // Throws unless `size` bytes are left.
  void Require(size_t size) const;
  void Read(void* destination, size_t size);
  std::string ReadString(size_t size);
  // Up to `size` bytes, which are left to be read again.
  std::string Peek(size_t size);
  void Skip(size_t size);

 private:
  void Seek(size_t position);

  std::string name_;
  std::shared_ptr<std::FILE> file_;
  const char* buffer_ = nullptr;
  size_t size_ = 0;
  size_t position_ = 0;
};

// Writes beside `path` and renames on Commit, so that `path` is never half written. Without a
// Commit, whatever was there stays. A link at `path` is replaced, and what it led to is left alone.
// A folder, device or pipe is refused.
class AtomicFileWriter {
 public:
  explicit AtomicFileWriter(std::string path);
  AtomicFileWriter(const AtomicFileWriter&) = delete;
  AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;
  ~AtomicFileWriter();

  void Write(const void* bytes, size_t size);
  void Write(std::string_view bytes) { Write(bytes.data(), bytes.size()); }
  // Waits for the disk, so that what Commit then puts in place outlasts a loss of power.
  void Sync();
  // Ends the writing, and with it the chance of a full disk. Of files that belong together, close
  // all before committing any.
  void Close();
  void Commit();

 private:
  std::string path_;
  std::string temporary_path_;
  int descriptor_ = -1;
};

std::string ReadFile(const std::string& path);
// Atomically.
void WriteFile(const std::string& path, std::string_view bytes);
// With its parents. It may exist already.
void CreateFolder(const std::string& path);

}  // namespace skiff::framework
