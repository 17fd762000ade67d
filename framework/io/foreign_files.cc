#include "skiff/framework/io/foreign_files.h"

#include "skiff/phi/common/enforce.h"

namespace skiff::framework {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr std::string_view kPickle =
    "a Python pickle, such as a .pdparams checkpoint from training. Export the model with "
    "paddle.jit.save";
constexpr std::string_view kWebPage = "a web page. Download the file itself";
constexpr std::string_view kUtf16 = "UTF-16 text. Save it as UTF-8";

// None of these can start a program, which is text or starts with field 1, nor a record of
// parameters, which starts with zeros.
constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer. Run `git lfs pull` to get the file itself"},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x03", kPickle},
    {0, "\x80\x04", kPickle},
    {0, "\x80\x05", kPickle},
    {0, "\x1f\x8b", "a gzip archive. Unpack it first"},
    {0, "PK\x03\x04", "a zip archive or a PyTorch checkpoint, not a Paddle model"},
    {257, "ustar\x00"sv, "a tar archive. Unpack it first"},
    {257, "ustar  \x00"sv, "a tar archive. Unpack it first"},
    // Field 1 of an ONNX model is a number, its IR version.
    {0, "\x08", "an ONNX model, by its first byte. Skiff reads the Paddle model it was made from"},
    {0, "\x93NUMPY", "a NumPy array, not a Paddle model"},
    {0, "<!DOCTYPE", kWebPage},
    {0, "<!doctype", kWebPage},
    {0, "<html", kWebPage},
    {0, "\xff\xfe", kUtf16},
    {0, "\xfe\xff", kUtf16},
};

}  // namespace

void RefuseForeignFile(std::string_view head, std::string_view name) {
  PADDLE_ENFORCE(!head.empty(), phi::errors::InvalidArgument("%s is empty", name));
  for (const auto& [offset, bytes, description] : kSignatures) {
    PADDLE_ENFORCE(offset > head.size() || !head.substr(offset).starts_with(bytes),
                   phi::errors::InvalidArgument("%s is %s", name, description));
  }
}

}  // namespace skiff::framework
