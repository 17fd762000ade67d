#include <cstdio>
#include <cstdlib>

#include "tools/command.h"
#include "tools/op_manual.h"

namespace skiff::tools {
namespace {

constexpr Flag kMarkdown = {"markdown", nullptr, "Print the reference of all operators."};

const framework::OpInfo& FindOperator(const std::string& name) {
  const framework::OpInfoMap& operators = framework::OpInfoMap::Instance();
  if (operators.Has(name)) return operators.Get(name);
  std::vector<std::string> similar;
  for (const auto& [type, info] : operators.map()) {
    bool is_similar = type.find(name) != std::string::npos;
    for (const framework::PirForm& form : info.proto.pir_forms) is_similar |= form.name == name;
    if (is_similar) similar.push_back(type);
  }
  PADDLE_THROW(
      errors::NotFound("there is no operator '%s'; %s", name,
                       similar.empty() ? "`skiff ops` lists them" : "try " + Join(similar)));
}

void PrintEntry(const ManualEntry& entry) {
  PrintLine("%s: %s\n", entry.type, entry.comment);
  Table rows;
  for (const ManualItem& item : entry.items) {
    const std::string form = item.form.empty() ? "" : "(" + item.form + ") ";
    rows.push_back({item.role, item.name, form + item.comment});
  }
  PrintTable(rows);
  PrintLine("");
  if (!entry.ignored.empty()) PrintLine("Ignored: %s", Join(entry.ignored));
  if (!entry.pir_names.empty()) PrintLine("PIR:     %s", Join(entry.pir_names));
  if (!entry.gradient.empty()) PrintLine("Gradient: %s", entry.gradient);
  PrintLine("Kernels: %s", entry.keys.empty() ? "none" : Join(entry.keys, "\n         "));
}

void PrintIndex(const std::vector<ManualEntry>& entries) {
  PrintLine("%d operators and their kernel keys. `skiff ops NAME` shows slots and attributes.",
            entries.size());
  Table rows;
  for (const ManualEntry& entry : entries) rows.push_back({entry.type, Join(entry.keys, " ")});
  PrintTable(rows);
}

int Ops(const Arguments& arguments) {
  if (!arguments.operand.empty()) {
    PADDLE_ENFORCE(!arguments.Has(kMarkdown), errors::InvalidArgument("--markdown takes no NAME"));
    PrintEntry(DescribeOperator(FindOperator(arguments.operand)));
    return EXIT_SUCCESS;
  }
  std::vector<ManualEntry> entries;
  for (const auto& [type, info] : framework::OpInfoMap::Instance().map()) {
    entries.push_back(DescribeOperator(info));
  }
  if (arguments.Has(kMarkdown)) {
    std::fputs(MarkdownManual(entries).c_str(), stdout);
  } else {
    PrintIndex(entries);
  }
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "ops",
    .operand = "[NAME]",
    .summary = "List the operators, or show one's slots, attributes and kernel keys.",
    .example = "conv2d",
    .flags = {kMarkdown},
    .run = Ops,
});

}  // namespace
}  // namespace skiff::tools
