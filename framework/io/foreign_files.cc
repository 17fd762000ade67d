#include "skiff/framework/io/foreign_files.h"

#include "skiff/phi/common/enforce.h"

namespace skiff::framework {
namespace {

using namespace std::string_view_literals;

struct Kind {
  std::string_view what;
  std::string_view remedy;
  // Whether it stands for some other file, so that the remedy suits an array as well as a model.
  bool is_wrapper = false;
};

constexpr std::string_view kUnpack = "Unpack it first";
constexpr std::string_view kGiveModel = "Give a Paddle model's folder, or its program file";

constexpr Kind kPointer = {"a Git LFS pointer", "Run `git lfs pull` to get the file itself", true};
constexpr Kind kWebPage = {"a web page", "Download the file itself", true};
constexpr Kind kTar = {"a tar archive", "Unpack it first, with `tar xf`", true};
constexpr Kind kCompressed = {"a compressed archive", kUnpack, true};
constexpr Kind kZip = {"a zip archive",
                       "Unpack it first. PyTorch's files are zips too, and Skiff "
                       "does not read those"};
constexpr std::string_view kExport = "Export the model with paddle.jit.save";
constexpr Kind kPickle = {"a Python pickle, such as a .pdparams checkpoint from training", kExport};
constexpr Kind kCheckpoint = {"a checkpoint from training", kExport};
constexpr Kind kOnnx = {"an ONNX model",
                        "Give the Paddle model that it was made from, or convert it with X2Paddle"};
constexpr Kind kArray = {"a NumPy array", kGiveModel};
constexpr Kind kPicture = {"a picture", kGiveModel};
constexpr Kind kUtf16 = {"UTF-16 text", "Save it as UTF-8"};

struct Signature {
  size_t offset;
  std::string_view bytes;
  const Kind* kind;
};

// None of these can start a program, which is text or starts with field 1, nor a record of
// parameters, which starts with zeros. A tar comes first, since it starts with any file's name.
constexpr Signature kSignatures[] = {
    {257, "ustar\x00"sv, &kTar},
    {257, "ustar  \x00"sv, &kTar},
    {0, "version https://git-lfs", &kPointer},
    {0, "\x80\x02", &kPickle},
    {0, "\x80\x03", &kPickle},
    {0, "\x80\x04", &kPickle},
    {0, "\x80\x05", &kPickle},
    {0, "\x1f\x8b", &kCompressed},          // gzip
    {0, "BZh", &kCompressed},               // bzip2
    {0, "\xfd\x37zXZ", &kCompressed},       // xz
    {0, "\x28\xb5\x2f\xfd", &kCompressed},  // zstd
    {0, "7z\xbc\xaf", &kCompressed},
    {0, "Rar!", &kCompressed},
    {0, "PK\x03\x04", &kZip},
    {0, "\x08", &kOnnx},  // Its field 1 is a number, the IR version.
    {0, "\x93NUMPY", &kArray},
    {0, "\x89PNG", &kPicture},
    {0, "\xff\xd8\xff", &kPicture},  // JPEG
    {0, "<!DOCTYPE", &kWebPage},
    {0, "<!doctype", &kWebPage},
    {0, "<html", &kWebPage},
    {0, "<?xml", &kWebPage},
    {0, "\xff\xfe", &kUtf16},
    {0, "\xfe\xff", &kUtf16},
};

constexpr std::pair<std::string_view, const Kind*> kExtensions[] = {
    {".pdparams", &kCheckpoint}, {".onnx", &kOnnx},     {".tar", &kTar},
    {".tgz", &kCompressed},      {".gz", &kCompressed}, {".zip", &kZip}};

const Kind* Identify(std::string_view head) {
  for (const auto& [offset, bytes, kind] : kSignatures) {
    if (offset <= head.size() && head.substr(offset).starts_with(bytes)) return kind;
  }
  return nullptr;
}

const Kind* IdentifyUnlessEmpty(std::string_view head, std::string_view name) {
  PADDLE_ENFORCE(!head.empty(), phi::errors::InvalidArgument("%s is empty", name));
  return Identify(head);
}

std::string Advice(const Kind& kind) { return phi::Format("%s. %s", kind.what, kind.remedy); }

}  // namespace

void RefuseForeignModel(std::string_view head, std::string_view name) {
  const Kind* kind = IdentifyUnlessEmpty(head, name);
  PADDLE_ENFORCE(kind == nullptr, phi::errors::InvalidArgument("%s is %s", name, Advice(*kind)));
}

void RefuseForeignArray(std::string_view head, std::string_view name) {
  const Kind* kind = IdentifyUnlessEmpty(head, name);
  // The reader has words of its own for a zip, which is an .npz.
  if (kind == nullptr || kind == &kArray || kind == &kZip) return;
  PADDLE_THROW(phi::errors::InvalidArgument(
      "%s is not an .npy file but %s. %s", name, kind->what,
      kind->is_wrapper ? kind->remedy : "Write the input's array with numpy.save"));
}

std::string DescribeMistakenModel(std::string_view head, std::string_view extension) {
  for (const auto& [known, kind] : kExtensions) {
    if (extension == known) return Advice(*kind);
  }
  const Kind* kind = Identify(head);
  return kind == &kPointer || kind == &kTar || kind == &kCompressed ? Advice(*kind) : "";
}

}  // namespace skiff::framework
