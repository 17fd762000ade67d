// A program with its weights, its inputs and how to run it, in a form that is easy to change and
// that can say wrong things. Its text is what the fuzzer keeps:
//
//   # A comment.
//   block -1                              A block, and its parent
//   feed x float32 dims=3,2 lod=0,1,3     Also `weight`, `state` (which has no value) and `var`
//   weight i int64 dims=2 values=0,7      The values repeat. Without any, they are in (0, 1].
//   var a float32 type=array              Also `rows` and `scopes`
//   op gather <X=x <Index=i >Out=y axis:int=0
//   fetch y
//   resize 3 5                            In the last run, each size 3 of a feed is 5
//   option channels_last
//   expect is out of range                It must be refused in these words, passes on and off
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace skiff::fuzz {

using Words = std::vector<std::string>;
using Sizes = std::vector<int64_t>;

struct Sample {
  struct Variable {
    std::string role;
    std::string name;
    std::string dtype;
    Sizes dims = {};
    std::vector<Sizes> lod = {};
    Words values = {};
    std::string type = "dense";

    bool HasValue() const { return role == "feed" || role == "weight"; }
  };
  struct Attr {
    std::string type;  // As phi::AttrType prints.
    Words values;
  };
  using Slots = std::map<std::string, Words>;
  struct Op {
    std::string type;
    Slots inputs = {};
    Slots outputs = {};
    std::map<std::string, Attr> attrs = {};
  };
  struct Block {
    int parent = -1;
    std::vector<Variable> variables = {};
    std::vector<Op> ops = {};
  };

  std::vector<Block> blocks;  // Never empty after ParseSample.
  Words fetches;
  int64_t resize_from = 0;
  int64_t resize_to = 0;
  // `channels_last`: without passes, ask for such kernels. `gradients`: append the backward pass.
  // `simd1`, `simd2`, `simd3`: use an instruction set that many places below the best.
  std::set<std::string> options;
  std::string expected;  // PrintSample leaves it out, since it need not hold for a mutant.
};

// Skips whatever it does not understand.
Sample ParseSample(std::string_view text);
std::string PrintSample(const Sample& sample);

// The last sequences of its LoD grow or shrink to fit.
void ReplaceSize(int64_t from, int64_t to, Sample::Variable* variable);
// 0 for a word that is no number.
int64_t ToInteger(const std::string& word);

}  // namespace skiff::fuzz
