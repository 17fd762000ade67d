#include "tests/fuzz/pir/json_mutator.h"

#include <nlohmann/json.hpp>
#include <random>

namespace skiff::fuzz {
namespace {

using nlohmann::json;

// A value, and the key of the nearest object member that holds it. Values with one key and one type
// play the same part in a program, so either fits where the other is.
struct Site {
  json* value;
  std::string_view key;
};

void CollectSites(json* value, std::string_view key, std::vector<Site>* sites) {
  sites->push_back({value, key});
  if (!value->is_structured()) return;
  for (auto item = value->begin(); item != value->end(); ++item) {
    const std::string_view inner = value->is_object() ? item.key() : key;
    // The reader skips these, which are much of a real file.
    if (inner != "OA" && inner != "base_code") CollectSites(&*item, inner, sites);
  }
}

class Mutation {
 public:
  Mutation(json* program, json* donor, unsigned seed) : engine_(seed) {
    CollectSites(program, "", &sites_);
    CollectSites(donor, "", &donor_sites_);
  }

  void Apply(const std::vector<std::string>& op_names) {
    static const json odd_values = json::parse(R"([
        0, 1, -1, 2, -2, 9, 10, 64, 65536, 2147483647, -2147483648, 4294967296, 4611686018427387904,
        9223372036854775807, -9223372036854775808, 0.5, 1e39, -1e308, true, null, [], {}, "",
        "feed", "fetch", "\u0000\u001b", "NULL", "0.t_vec", "0.a_i32", "0.a_f64", "1.a_scalar",
        "Undefined", "complex64", "bool"])");
    const Site site = Pick(sites_);
    json& value = *site.value;
    const size_t choice = Below(8);
    if (choice == 0) {
      value = Pick(odd_values);
    } else if (value.is_number() && choice < 4) {
      value = static_cast<int>(Below(24)) - 4;  // Sizes, axes and the numbers of values.
    } else if (value.is_object() && value.contains("I") && choice < 6) {
      value["#"] = Pick(op_names);
    } else if (value.is_structured() && !value.empty() && choice < 3) {
      value.erase(std::next(value.begin(), Below(value.size())));
    } else if (value.is_array() && choice < 7) {
      const json& list = PickLike(site);
      if (list.is_array() && !list.empty()) {
        value.insert(value.begin() + Below(value.size() + 1), Pick(list));
      }
    } else {
      value = PickLike(site);
    }
  }

 private:
  size_t Below(size_t limit) { return engine_() % limit; }

  template <typename List>
  const typename List::value_type& Pick(const List& list) {
    return list[Below(list.size())];
  }

  const json& PickLike(const Site& site) {
    std::vector<Site> alike;
    for (const Site& other : donor_sites_) {
      if (other.key == site.key && other.value->type() == site.value->type())
        alike.push_back(other);
    }
    return *Pick(alike.empty() ? donor_sites_ : alike).value;
  }

  std::minstd_rand engine_;
  std::vector<Site> sites_;
  std::vector<Site> donor_sites_;
};

}  // namespace

std::string JsonMutator::Mutate(std::string_view text, std::string_view donor_text,
                                unsigned seed) const {
  json program = json::parse(text, nullptr, /*allow_exceptions=*/false);
  json donor = text.data() == donor_text.data() ? program : json::parse(donor_text, nullptr, false);
  if (program.is_discarded() || donor.is_discarded()) return "";
  Mutation(&program, &donor, seed).Apply(op_names_);
  return program.dump();
}

}  // namespace skiff::fuzz
