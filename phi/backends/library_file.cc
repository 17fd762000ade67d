#include "skiff/phi/backends/library_file.h"

#include <link.h>

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "skiff/phi/common/enforce.h"
#include "skiff/phi/common/version_note.h"

namespace skiff::phi {
namespace {

void FindVersions(std::string_view notes, std::vector<std::string>* versions) {
  constexpr size_t kHeaderSize = offsetof(VersionNote, version);
  const std::string_view header(reinterpret_cast<const char*>(&kVersionNote), kHeaderSize);
  for (size_t at = notes.find(header); at != notes.npos; at = notes.find(header, at + 1)) {
    const std::string_view padded = notes.substr(at + kHeaderSize, sizeof(kVersionNote.version));
    versions->emplace_back(padded.substr(0, padded.find('\0')));
  }
}

}  // namespace

std::vector<std::string> ReadVersionNotes(const std::string& path) {
  std::error_code unreadable;
  if (!std::filesystem::exists(path, unreadable)) return {};
  const uintmax_t size = std::filesystem::file_size(path, unreadable);
  PADDLE_ENFORCE(!unreadable, errors::InvalidArgument("it is not a regular file"));
  std::ifstream file(path, std::ios::binary);
  if (!file) return {};
  const auto require = [&](uint64_t offset, uint64_t count) {
    PADDLE_ENFORCE(offset <= size && count <= size - offset,
                   errors::InvalidArgument("the library is truncated, at %d bytes", size));
  };
  const auto read = [&](uint64_t offset, uint64_t count, void* to) {
    require(offset, count);
    file.seekg(static_cast<std::streamoff>(offset))
        .read(static_cast<char*>(to), static_cast<std::streamsize>(count));
  };

  ElfW(Ehdr) elf = {};
  if (size >= sizeof(elf)) read(0, sizeof(elf), &elf);
  PADDLE_ENFORCE_EQ(std::memcmp(elf.e_ident, ELFMAG, SELFMAG), 0,
                    errors::InvalidArgument("it is not a shared library; `skiff build-op` makes "
                                            "one from source files"));
  if (elf.e_phentsize != sizeof(ElfW(Phdr))) return {};
  std::vector<std::string> versions;
  for (size_t i = 0; i < elf.e_phnum; ++i) {
    ElfW(Phdr) segment = {};
    read(elf.e_phoff + i * sizeof(segment), sizeof(segment), &segment);
    require(segment.p_offset, segment.p_filesz);
    if (segment.p_type != PT_NOTE) continue;
    std::string notes(segment.p_filesz, '\0');
    read(segment.p_offset, notes.size(), notes.data());
    FindVersions(notes, &versions);
  }
  return versions;
}

}  // namespace skiff::phi
