#include "skiff/framework/inference/config.h"

namespace skiff {

void Config::SetModel(std::string model, std::string params_file) {
  prog_file_ = std::move(model);
  params_file_ = std::move(params_file);
  model_from_memory_ = false;
}

void Config::SetModelBuffer(const char* prog_buffer, size_t prog_size, const char* params_buffer,
                            size_t params_size) {
  prog_file_.assign(prog_buffer, prog_buffer + prog_size);
  params_file_.assign(params_buffer, params_buffer + params_size);
  model_from_memory_ = true;
}

}  // namespace skiff
