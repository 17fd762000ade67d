#include "tests/fuzz/program/sample.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace skiff::fuzz {
namespace {

using Pair = std::pair<std::string, std::string>;

Pair Cut(const std::string& word, char at) { return absl::StrSplit(word, absl::MaxSplits(at, 1)); }

Words Split(std::string_view text, char at) {
  return absl::StrSplit(absl::string_view(text.data(), text.size()), at, absl::SkipEmpty());
}

Sizes ParseSizes(const std::string& list) {
  Sizes sizes;
  for (const std::string& word : Split(list, ',')) sizes.push_back(ToInteger(word));
  return sizes;
}

Sample::Variable ParseVariable(const Words& words) {
  Sample::Variable variable{words[0], words[1], words[2]};
  for (const std::string& word : std::span(words).subspan(3)) {
    const auto [key, value] = Cut(word, '=');
    if (key == "dims") variable.dims = ParseSizes(value);
    if (key == "lod") variable.lod.push_back(ParseSizes(value));
    if (key == "values") variable.values = Split(value, ',');
    if (key == "type") variable.type = value;
  }
  return variable;
}

Sample::Op ParseOp(const Words& words) {
  Sample::Op op{words[1]};
  for (const std::string& word : std::span(words).subspan(2)) {
    const auto [key, value] = Cut(word, '=');
    if (key.starts_with('<') || key.starts_with('>')) {
      (key[0] == '<' ? op.inputs : op.outputs)[key.substr(1)] = Split(value, ',');
    } else {
      const auto [name, type] = Cut(key, ':');
      op.attrs[name] = {type, type == "string" ? Words{value} : Split(value, ',')};
    }
  }
  return op;
}

template <typename List>
void AppendField(const std::string& key, const List& values, std::string* text) {
  absl::StrAppend(text, " ", key, "=", absl::StrJoin(values, ","));
}

void Append(const Sample::Variable& variable, std::string* text) {
  absl::StrAppend(text, variable.role, " ", variable.name, " ", variable.dtype);
  if (!variable.dims.empty()) AppendField("dims", variable.dims, text);
  for (const Sizes& level : variable.lod) AppendField("lod", level, text);
  if (!variable.values.empty()) AppendField("values", variable.values, text);
  if (variable.type != "dense") absl::StrAppend(text, " type=", variable.type);
  *text += '\n';
}

void Append(const Sample::Op& op, std::string* text) {
  absl::StrAppend(text, "op ", op.type);
  for (const auto& [slot, names] : op.inputs) AppendField("<" + slot, names, text);
  for (const auto& [slot, names] : op.outputs) AppendField(">" + slot, names, text);
  for (const auto& [name, attr] : op.attrs) AppendField(name + ":" + attr.type, attr.values, text);
  *text += '\n';
}

}  // namespace

int64_t ToInteger(const std::string& word) { return std::strtoll(word.c_str(), nullptr, 10); }

void ReplaceSize(int64_t from, int64_t to, Sample::Variable* variable) {
  const bool changes_rows = !variable->dims.empty() && variable->dims[0] == from;
  std::ranges::replace(variable->dims, from, to);
  if (!changes_rows || variable->lod.empty() || variable->lod.back().empty()) return;
  Sizes& offsets = variable->lod.back();
  for (int64_t& offset : offsets) offset = std::min(offset, to);
  offsets.back() = to;
}

Sample ParseSample(std::string_view text) {
  Sample sample;
  for (const std::string& line : Split(text, '\n')) {
    const Words words = Split(line, ' ');
    if (words.size() < 2 || words[0] == "#") continue;
    const std::string& kind = words[0];
    if (kind == "block") {
      sample.blocks.push_back({static_cast<int>(ToInteger(words[1]))});
      continue;
    }
    if (sample.blocks.empty()) sample.blocks.emplace_back();
    if (kind == "op") {
      sample.blocks.back().ops.push_back(ParseOp(words));
    } else if (kind == "fetch") {
      sample.fetches.insert(sample.fetches.end(), words.begin() + 1, words.end());
    } else if (kind == "option") {
      sample.options.insert(words.begin() + 1, words.end());
    } else if (kind == "expect") {
      sample.expected = absl::StrJoin(words.begin() + 1, words.end(), " ");
    } else if (kind == "resize") {
      sample.resize_from = ToInteger(words[1]);
      sample.resize_to = ToInteger(words.back());
    } else if (words.size() > 2) {
      sample.blocks.back().variables.push_back(ParseVariable(words));
    }
  }
  if (sample.blocks.empty()) sample.blocks.emplace_back();
  return sample;
}

std::string PrintSample(const Sample& sample) {
  std::string text;
  for (const Sample::Block& block : sample.blocks) {
    absl::StrAppend(&text, "block ", block.parent, "\n");
    for (const Sample::Variable& variable : block.variables) Append(variable, &text);
    for (const Sample::Op& op : block.ops) Append(op, &text);
  }
  absl::StrAppend(&text, "fetch ", absl::StrJoin(sample.fetches, " "), "\n");
  if (sample.resize_from != sample.resize_to) {
    absl::StrAppend(&text, "resize ", sample.resize_from, " ", sample.resize_to, "\n");
  }
  for (const std::string& option : sample.options) absl::StrAppend(&text, "option ", option, "\n");
  return text;
}

}  // namespace skiff::fuzz
