// Ways to change a sample. Most leave it nearly valid, since only a program that passes the first
// checks can test the later ones. Each does nothing if the sample has nothing that it could change.
#pragma once

#include "tests/fuzz/program/dice.h"
#include "tests/fuzz/program/sample.h"

namespace skiff::fuzz {

// Shapes, dtypes, elements, LoD, and what is a weight.
void MutateTensors(Dice& dice, Sample* sample);
// Values and types, and which come from tensors.
void MutateAttribute(Dice& dice, Sample* sample);
// Slots, operators, blocks and fetches.
void MutateStructure(Dice& dice, Sample* sample);
// Appends `other`, which reads a result of `sample` in place of one of its feeds.
void Splice(Dice& dice, Sample other, Sample* sample);

// For the mutations themselves.
std::vector<Sample::Variable*> AllVariables(Sample* sample);
// Null if there is none.
Sample::Op* AnyOp(Dice& dice, Sample* sample);
// Declares it in block 0 under a new name, which it returns.
std::string AddVariable(Sample::Variable variable, Sample* sample);
// In every variable.
void ReplaceSize(int64_t from, int64_t to, Sample* sample);

}  // namespace skiff::fuzz
