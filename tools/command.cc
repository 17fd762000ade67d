#include "tools/command.h"

#include <getopt.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "skiff/phi/common/printable.h"

namespace skiff::tools {
namespace {

constexpr Flag kHelp = {"help", nullptr, "Show this text."};

std::map<std::string, Command>& MutableCommands() {
  static std::map<std::string, Command> commands;
  return commands;
}

std::string Spell(const Flag& flag) {
  std::string text = phi::Format("--%s", flag.name);
  if (flag.letter != 0) text.insert(0, {'-', flag.letter, ',', ' '});
  return flag.value == nullptr ? text : phi::Format("%s %s", text, flag.value);
}

[[noreturn]] void RefuseUsage(const Command& command, const std::string& cause) {
  PADDLE_THROW(errors::InvalidArgument("%s; see `skiff %s --help`", cause, command.name));
}

}  // namespace

std::vector<std::string> Arguments::Values(const Flag& flag) const {
  return Has(flag) ? flags.at(flag.name) : std::vector<std::string>();
}

const std::string& Arguments::Value(const Flag& flag) const {
  PADDLE_ENFORCE(Has(flag), errors::InvalidArgument("%s is required", Spell(flag)));
  return flags.at(flag.name).front();
}

int Arguments::Count(const Flag& flag, int fallback) const {
  if (!Has(flag)) return fallback;
  const std::optional<int> count = ParseNonNegative<int>(Value(flag));
  PADDLE_ENFORCE(count, errors::InvalidArgument("--%s takes a whole number of 0 or more, not '%s'",
                                                flag.name, Value(flag)));
  return *count;
}

double Arguments::Amount(const Flag& flag, double fallback) const {
  if (!Has(flag)) return fallback;
  const std::optional<double> amount = ParseNonNegative<double>(Value(flag));
  PADDLE_ENFORCE(amount && std::isfinite(*amount),
                 errors::InvalidArgument("--%s takes a number of 0 or more, not '%s'", flag.name,
                                         Value(flag)));
  return *amount;
}

CommandRegistrar::CommandRegistrar(Command command) {
  command.flags.insert(command.flags.end(), {kPlugin, kVerbosity, kHelp});
  std::string name = command.name;
  MutableCommands().emplace(std::move(name), std::move(command));
}

const std::map<std::string, Command>& Commands() { return MutableCommands(); }

std::optional<Arguments> ParseArguments(const Command& command, int argc, char** argv) {
  // What getopt_long returns for an operand, given "-", and for our flags, above any character.
  constexpr int kOperand = 1;
  constexpr int kFirstFlag = 256;
  std::vector<option> options;
  std::string letters = "-:h";
  for (const Flag& flag : command.flags) {
    const int code = kFirstFlag + static_cast<int>(options.size());
    options.push_back({flag.name, flag.value ? required_argument : no_argument, nullptr, code});
    if (flag.letter != 0) letters.append(1, flag.letter).append(flag.value ? ":" : "");
  }
  options.push_back({});

  Arguments arguments;
  std::vector<std::string>& operands = arguments.operands;
  while (true) {
    const char* word = argv[optind];
    const int code = getopt_long(argc, argv, letters.c_str(), options.data(), nullptr);
    if (code == -1) break;
    if (code == 'h') return std::nullopt;
    if (code == ':') RefuseUsage(command, phi::Format("%s needs a value", word));
    if (code == '?') RefuseUsage(command, phi::Format("there is no flag %s", word));
    if (code == kOperand) {
      operands.emplace_back(optarg);
      continue;
    }
    const Flag& flag = code >= kFirstFlag ? command.flags[code - kFirstFlag]
                                          : *std::ranges::find(command.flags, code, &Flag::letter);
    if (arguments.Has(flag) && flag.value != nullptr && !flag.repeats) {
      RefuseUsage(command, phi::Format("--%s is given twice", flag.name));
    }
    arguments.flags[flag.name].emplace_back(flag.value ? optarg : "");
  }
  if (arguments.Has(kHelp)) return std::nullopt;

  std::vector<std::string>& after_dashes = command.passes_on ? arguments.passed_on : operands;
  after_dashes.insert(after_dashes.end(), argv + optind, argv + argc);
  if (operands.size() > 1 && !std::string_view(command.operand).ends_with("...")) {
    RefuseUsage(command, phi::Format("'%s' is not expected", operands[1]));
  }
  if (!operands.empty()) arguments.operand = operands[0];
  if (arguments.operand.empty() && command.operand[0] != '[') {
    RefuseUsage(command, phi::Format("%s is missing", command.operand));
  }
  return arguments;
}

void PrintHelp(const Command& command) {
  PrintLine("Usage: skiff %s %s [FLAGS]\n\n%s\n\nFlags:", command.name, command.operand,
            command.summary);
  Table rows;
  for (const Flag& flag : command.flags) {
    rows.push_back({Spell(flag) + (flag.repeats ? "..." : ""), flag.help});
  }
  if (command.passes_on != nullptr) rows.push_back({"-- WORD...", command.passes_on});
  PrintTable(rows);
  PrintLine("\nExample:\n  skiff %s %s", command.name, command.example);
}

void WriteLine(const std::string& line) { std::puts(phi::PrintableLines(line).c_str()); }

void PrintTable(const Table& table) {
  constexpr size_t kGap = 2;
  constexpr size_t kWidestColumn = 200;  // A wider cell pushes only its own row aside.
  Table rows = table;
  std::vector<size_t> widths;
  for (auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = phi::Printable(row[i]);
      if (row[i].size() <= kWidestColumn) widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (const auto& row : rows) {
    std::string line(kGap, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(widths[i] - std::min(widths[i], row[i].size()) + kGap, ' ');
    }
    WriteLine(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string Join(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

std::string Fixed(double number, int digits) {
  std::string text(std::snprintf(nullptr, 0, "%.*f", digits, number), ' ');
  std::snprintf(text.data(), text.size() + 1, "%.*f", digits, number);
  return text;
}

}  // namespace skiff::tools
