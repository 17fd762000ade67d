#include "tools/op_manual.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "skiff/framework/registry/grad_op_maker.h"
#include "skiff/phi/core/kernel_factory.h"
#include "tools/command.h"

namespace skiff::tools {
namespace {

using framework::AttrDef;
using framework::SlotDef;

// "operators/tensor_array_ops.cc:40" is of the family "tensor array".
std::string FamilyOf(std::string_view source) {
  source.remove_prefix(source.rfind('/') + 1);
  std::string family(source.substr(0, std::min(source.rfind("_op"), source.rfind('.'))));
  std::replace(family.begin(), family.end(), '_', ' ');
  return family;
}

ManualItem DescribeSlot(const char* role, const SlotDef& slot) {
  std::vector<std::string> form;
  if (slot.dispensable) form.emplace_back("optional");
  if (slot.duplicable) form.emplace_back("list");
  return {role, slot.name, Join(form, " "), slot.comment};
}

ManualItem DescribeAttribute(const AttrDef& attr) {
  std::vector<std::string> choices;
  choices.reserve(attr.enumerators.size());
  for (const auto& [name, value] : attr.enumerators) choices.push_back('"' + name + '"');
  std::vector<std::string> form = {choices.empty() ? phi::Print(attr.type) : Join(choices, " | ")};

  if (attr.default_value.empty()) {
    form.emplace_back("required");
  } else {
    const std::string value = attr.Print(attr.default_value);
    form.push_back((attr.only_default ? "only " : "default ") + (value.empty() ? "\"\"" : value));
  }
  if (std::isfinite(attr.lowest)) form.push_back(phi::Format("at least %f", attr.lowest));
  if (std::isfinite(attr.highest)) form.push_back(phi::Format("at most %f", attr.highest));

  std::vector<std::string> sizes;
  sizes.reserve(attr.sizes.size());
  for (int size : attr.sizes) sizes.push_back(phi::Print(size));
  if (!sizes.empty()) form.push_back("of length " + Join(sizes, " or "));

  std::vector<std::string> sources;
  sources.reserve(attr.tensor_sources.size());
  for (const auto& source : attr.tensor_sources) sources.push_back(source.slot);
  if (!sources.empty()) form.push_back("or from " + Join(sources, " or "));
  return {"attr", attr.name, Join(form), attr.comment};
}

// Sorted, since the order of registration is the linker's.
std::vector<std::string> DescribeKeys(const std::string& kernel_name) {
  std::map<std::string, std::set<std::string>> dtypes;
  for (const phi::Kernel* kernel : phi::KernelFactory::Instance().Kernels(kernel_name)) {
    const phi::KernelKey key = kernel->key();
    dtypes[phi::Format("%s, %s", key.backend(), key.layout())].insert(
        key.dtype() == phi::DataType::ALL_DTYPE ? "ALL_DTYPE" : phi::Print(key.dtype()));
  }
  std::vector<std::string> keys;
  keys.reserve(dtypes.size());
  for (const auto& [place, names] : dtypes) {
    keys.push_back(phi::Format("(%s, %s)", place, Join({names.begin(), names.end()}, " | ")));
  }
  return keys;
}

std::string DescribeGradOpMaker(const framework::OpInfo& info) {
  const auto maker = info.NewGradOpMaker();
  if (!maker || dynamic_cast<framework::DefaultGradOpMaker*>(maker.get()) != nullptr) return "";
  using Empty = framework::EmptyGradOpMaker<framework::OpDesc>;
  return dynamic_cast<Empty*>(maker.get()) != nullptr ? "stops here" : "by other operators";
}

// Comments are plain text, in which these characters are arithmetic.
std::string Escape(std::string_view text) {
  std::string escaped;
  bool in_code = false;
  for (char c : text) {
    if (c == '`') in_code = !in_code;
    if (!in_code && (c == '*' || c == '<' || c == '~')) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

std::string Code(const std::vector<std::string>& words) { return "`" + Join(words, "`, `") + "`"; }

std::string Link(const std::string& type) { return phi::Format("[%s](#%s)", type, type); }

// `twin` is an earlier entry with the same slots and attributes, or null.
std::string MarkdownEntry(const ManualEntry& entry, const ManualEntry* twin) {
  std::string text = phi::Format("\n### %s\n\n%s\n\n", entry.type, Escape(entry.comment));
  if (twin != nullptr) {
    text += phi::Format("- Slots and attributes as in %s.\n", Link(twin->type));
  } else {
    for (const ManualItem& item : entry.items) {
      text += phi::Format("- %s `%s`%s%s\n", item.role, item.name,
                          item.form.empty() ? "" : " (" + Escape(item.form) + ")",
                          item.comment.empty() ? "" : ": " + Escape(item.comment));
    }
    if (!entry.ignored.empty()) text += "- Ignored: " + Code(entry.ignored) + "\n";
  }
  if (!entry.keys.empty()) text += "- Kernels: " + Join(entry.keys) + "\n";
  if (!entry.pir_names.empty()) text += "- PIR: " + Code(entry.pir_names) + "\n";
  if (!entry.gradient.empty()) text += "- Gradient: " + entry.gradient + "\n";
  return text;
}

// Its attributes are those of the operator above it, and its slots' names say what they hold.
std::string MarkdownGradient(const ManualEntry& entry, const ManualEntry& forward) {
  std::map<std::string, std::vector<std::string>> names;
  for (const ManualItem& item : entry.items) names[item.role].push_back(item.name);
  return phi::Format("\n### %s\n\nFrom %s to %s. Kernels: %s\n", entry.type, Code(names["in"]),
                     Code(names["out"]),
                     entry.keys == forward.keys ? "as above" : Join(entry.keys));
}

constexpr const char* kIntroduction = R"(# Operators

Skiff has %d operators. `./dev docs` generates this page from the registry, and `skiff ops NAME` shows one entry.

Inputs (in), attributes (attr) and outputs (out) are listed in the kernel's order. An attribute that is "from" an input slot
takes its value from that slot's tensors where a program fills it. Kernel keys are (backend, layout, dtypes): `ALL_LAYOUT`
gets row-major memory, and `NHWC` channels-last. PIR gives the operator's names in Paddle 3's files.
A gradient operator follows its forward operator, and takes the same attributes.

| Family | Operators |
|---|---|
)";

}  // namespace

ManualEntry DescribeOperator(const framework::OpInfo& info) {
  const framework::OpProto& proto = info.proto;
  ManualEntry entry;
  entry.type = proto.type;
  entry.family = FamilyOf(proto.source);
  entry.comment = proto.comment;
  for (const SlotDef& slot : proto.inputs) entry.items.push_back(DescribeSlot("in", slot));
  for (const AttrDef& attr : proto.attrs) entry.items.push_back(DescribeAttribute(attr));
  for (const SlotDef& slot : proto.unused_inputs) entry.ignored.push_back(slot.name);
  for (const AttrDef& attr : proto.unused_attrs) {
    if (attr.only_default) {
      entry.items.push_back(DescribeAttribute(attr));
    } else {
      entry.ignored.push_back(attr.name);
    }
  }
  for (const SlotDef& slot : proto.outputs) entry.items.push_back(DescribeSlot("out", slot));
  for (const SlotDef& slot : proto.unused_outputs) entry.ignored.push_back(slot.name);
  if (info.with_kernel() != nullptr) entry.keys = DescribeKeys(proto.kernel_name);
  for (const framework::PirForm& form : proto.pir_forms) entry.pir_names.push_back(form.name);
  if (proto.forward != nullptr) entry.forward = proto.forward->proto.type;
  entry.gradient = DescribeGradOpMaker(info);
  return entry;
}

std::string MarkdownManual(const std::vector<ManualEntry>& entries) {
  std::map<std::string, std::vector<const ManualEntry*>> families;
  std::map<std::string, const ManualEntry*> gradients;
  for (const ManualEntry& entry : entries) {
    if (entry.forward.empty()) {
      families[entry.family].push_back(&entry);
    } else {
      gradients[entry.forward] = &entry;
    }
  }

  std::string index = phi::Format(kIntroduction, entries.size());
  std::string body;
  for (const auto& [family, members] : families) {
    std::vector<std::string> links;
    // The suffix keeps a family's anchor apart from that of an operator with the same name.
    body += "\n## " + family + " operators\n";
    for (const ManualEntry* entry : members) {
      const ManualEntry* first = *std::find_if(members.begin(), members.end(), [&](auto* other) {
        return other->items == entry->items && other->ignored == entry->ignored;
      });
      links.push_back(Link(entry->type));
      body += MarkdownEntry(*entry, first == entry ? nullptr : first);
      if (const ManualEntry* gradient = gradients[entry->type]) {
        links.back() += phi::Format(" ([grad](#%s))", gradient->type);
        body += MarkdownGradient(*gradient, *entry);
      }
    }
    index += phi::Format("| %s | %s |\n", family, Join(links));
  }
  return index + body;
}

}  // namespace skiff::tools
