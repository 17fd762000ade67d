// The macros that register an operator. Use them at namespace scope.
#pragma once

#include <initializer_list>
#include <memory>
#include <type_traits>

#include "skiff/framework/registry/grad_op.h"
#include "skiff/phi/common/version_note.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

class OpInfoMap;

class OpRegistry {
 public:
  // Queues a registration; OpInfoMap::Instance runs it.
  explicit OpRegistry(void (*registration)(OpInfoMap*), const char* version = SKIFF_VERSION);

  template <typename... Parts>
  static void Register(OpInfoMap* map, const char* type, const char* source) {
    static_assert((std::is_base_of_v<OpProtoAndCheckerMaker, Parts> + ...) == 1,
                  "an operator needs exactly one maker");
    Insert(map, type, source, {MakePart<Parts>()...});
  }

 private:
  // One of these is set.
  struct Part {
    OpProtoAndCheckerMaker* (*new_maker)() = nullptr;
    OperatorBase* (*new_operator)() = nullptr;
    VarTypeInference* (*new_var_type_inference)() = nullptr;
    GradOpDescMakerBase* (*new_grad_op_maker)() = nullptr;
    phi::Function infer_shape = {};
  };

  template <typename Base, typename Derived>
  static Base* New() {
    return new Derived;
  }

  template <typename T>
  static Part MakePart() {
    if constexpr (std::is_base_of_v<OpProtoAndCheckerMaker, T>) {
      return {.new_maker = New<OpProtoAndCheckerMaker, T>};
    } else if constexpr (std::is_base_of_v<OperatorBase, T>) {
      return {.new_operator = New<OperatorBase, T>};
    } else if constexpr (std::is_base_of_v<VarTypeInference, T>) {
      return {.new_var_type_inference = New<VarTypeInference, T>};
    } else if constexpr (std::is_base_of_v<GradOpDescMakerBase, T>) {
      return {.new_grad_op_maker = New<GradOpDescMakerBase, T>};
    } else {
      static_assert(std::is_base_of_v<InferShapeFunctor, T>, "operator.h lists the parts");
      return {.infer_shape = T::Get()};
    }
  }

  static void Insert(OpInfoMap* map, const char* type, const char* source,
                     std::initializer_list<Part> parts);
};

}  // namespace skiff::framework
#pragma GCC visibility pop

// The parts are classes, in any order: a maker, a grad op maker, and any of those in operator.h.
#define REGISTER_OPERATOR(type, ...)                                                   \
  static const ::skiff::framework::OpRegistry skiff_operator_##type(                   \
      [](::skiff::framework::OpInfoMap* map) {                                         \
        ::skiff::framework::OpRegistry::Register<__VA_ARGS__>(map, #type, SKIFF_HERE); \
      })

// Declares a part that gives one operator an InferMeta function of its own:
//   DECLARE_INFER_SHAPE_FUNCTOR(my_op, MyInferShape, PD_INFER_META(phi::UnchangedInferMeta));
#define DECLARE_INFER_SHAPE_FUNCTOR(type, functor, infer_meta) \
  struct functor : ::skiff::framework::InferShapeFunctor {     \
    static ::skiff::phi::Function Get() { return infer_meta; } \
  }
#define PD_INFER_META(function) ::skiff::phi::Function::OnMeta(function, SKIFF_HERE)
