// For passes that match a pattern backwards from its last node, and then replace that one node.
#pragma once

#include <optional>
#include <string_view>

#include "skiff/framework/passes/pass.h"

namespace skiff::operators {

// The node that writes `value`, if `reader` could take over its work: they share a block and an
// op_device. Else null.
framework::Node* ProducerFor(const framework::Node& reader, const framework::Value* value);

// Whether it is there, is of this type, and has no attribute that a tensor overrides.
bool Is(const framework::Node* node, std::string_view type);

// The producer of a value that has a sole reader, if it Is of this type. Else null.
framework::Node* SoleProducer(const framework::Value* value, std::string_view type);

// A transpose's axes, counted from 0. Empty for any other node, and if the rank is unknown.
std::vector<int> PermutationOf(const framework::Node* node);

// A float32 value as input * scale + shift.
struct ScaledValue {
  framework::Value* input;
  double scale = 1;
  double shift = 0;
};

// One step back through `node`, which writes `scaled.input`, if that only scales and shifts.
std::optional<ScaledValue> StepBack(const ScaledValue& scaled, const framework::Node* node);

// As many such steps as there are values with a sole reader.
ScaledValue TraceScales(framework::Value* value);

// Erases a node that has been replaced, and then whatever only served it.
void EraseWithProducers(framework::Graph* graph, framework::Node* node);

}  // namespace skiff::operators
