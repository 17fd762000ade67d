#include "skiff/framework/program/feed_fetch.h"

namespace skiff::framework {
namespace {

void DeclareList(const std::string& name, VarType type, BlockDesc* block) {
  VarDesc* list = block->Var(name);
  list->SetType(type);
  list->SetPersistable(true);
}

}  // namespace

void PrependFeed(const std::string& name, int column, BlockDesc* block) {
  DeclareList("feed", VarType::FEED_MINIBATCH, block);
  block->MutableOps()->push_front(
      OpDesc("feed", {{"X", {"feed"}}}, {{"Out", {name}}}, {{"col", column}}));
}

void AppendFetch(const std::string& name, int column, BlockDesc* block) {
  DeclareList("fetch", VarType::FETCH_LIST, block);
  block->AppendOp(OpDesc("fetch", {{"X", {name}}}, {{"Out", {"fetch"}}}, {{"col", column}}));
}

}  // namespace skiff::framework
