/* Opens the library, runs a model and closes it again, as a host of plug-ins does. Nothing else in
 * this process holds protobuf, glog or the C++ library. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "skiff/framework/inference/c_api.h"

#define REQUIRE(condition) ((condition) ? (void)0 : Fail(#condition))
#define CALL(function, ...) ((__typeof__(function)*)dlsym(library, #function))(__VA_ARGS__)

static void Fail(const char* condition) {
  fprintf(stderr, "failed: %s\n", condition);
  exit(EXIT_FAILURE);
}

static void* HandlerOf(int signal) {
  struct sigaction action = {0};
  sigaction(signal, NULL, &action);
  return (void*)action.sa_handler;
}

static void RunOnce(const char* path, const char* model) {
  static const float pixels[100][64];
  const int64_t dims[] = {100, 1, 8, 8};
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(library != NULL);
  SkiffPredictor* predictor = NULL;
  REQUIRE(!CALL(SkiffPredictorLoad, NULL, model, NULL, &predictor));
  REQUIRE(!CALL(SkiffPredictorSetInput, predictor, "image", SKIFF_FLOAT32, dims, 4, pixels,
                sizeof(pixels)));
  REQUIRE(!CALL(SkiffPredictorRun, predictor));
  REQUIRE(CALL(SkiffTensorBytes, CALL(SkiffPredictorOutput, predictor, 0)) == 4000);
  CALL(SkiffPredictorDestroy, predictor);
  REQUIRE(dlclose(library) == 0);
}

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  void* handlers[SIGSYS + 1];
  for (int signal = 1; signal <= SIGSYS; ++signal) handlers[signal] = HandlerOf(signal);
  RunOnce(argv[1], argv[2]);
  RunOnce(argv[1], argv[2]);
  for (int signal = 1; signal <= SIGSYS; ++signal) REQUIRE(handlers[signal] == HandlerOf(signal));
  return EXIT_SUCCESS;
}
