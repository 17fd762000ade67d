/* Classifies handwritten digits from C, with the model and the samples of examples/digits. */
#include <stdio.h>
#include <stdlib.h>

#include "skiff/framework/inference/c_api.h"

enum { kSamples = 10, kSide = 8, kPixels = kSamples * kSide * kSide };

static void Fail(const char* cause) {
  fprintf(stderr, "digits_c: %s\n", cause);
  exit(EXIT_FAILURE);
}

/* A program that went on would call SkiffStatusDestroy. */
static void Check(SkiffStatus* status) {
  if (status != NULL) Fail(SkiffStatusMessage(status));
}

static SkiffPredictor* Load(const char* folder) {
  SkiffConfig* config = NULL;
  SkiffPredictor* predictor = NULL;
  Check(SkiffConfigCreate(&config));
  Check(SkiffConfigSetThreads(config, 2));
  Check(SkiffConfigSetTimeout(config, 60));
  Check(SkiffPredictorLoad(config, folder, NULL, &predictor));
  SkiffConfigDestroy(config);
  return predictor;
}

/* The pictures have 17 shades. */
static void ReadSamples(const char* path, float* pixels) {
  FILE* file = fopen(path, "r");
  if (file == NULL) Fail("cannot open the samples");
  for (int i = 0; i < kPixels; ++i) {
    char word[16];
    if (fscanf(file, "%15s", word) != 1) Fail("there are too few samples");
    pixels[i] = strtof(word, NULL) / 16;
  }
  fclose(file);
}

static void PrintClasses(const SkiffTensor* output) {
  if (SkiffTensorDataType(output) != SKIFF_FLOAT32 || SkiffTensorRank(output) != 2) {
    Fail("the model is no classifier");
  }
  const int64_t* dims = SkiffTensorDims(output);
  const float* row = SkiffTensorData(output);
  for (int sample = 0; sample < dims[0]; ++sample, row += dims[1]) {
    int best = 0;
    for (int digit = 1; digit < dims[1]; ++digit) {
      if (row[digit] > row[best]) best = digit;
    }
    printf("Sample %d is a %d, with probability %.3f.\n", sample, best, row[best]);
  }
}

int main(int argc, char** argv) {
  if (argc != 3) Fail("expected the model's folder and samples.txt");
  if (SkiffApiVersion() < SKIFF_API_VERSION) Fail("this Skiff is too old");
  float pixels[kPixels];
  ReadSamples(argv[2], pixels);

  SkiffPredictor* predictor = Load(argv[1]);
  const char* name = SkiffTensorName(SkiffPredictorInput(predictor, 0));
  const int64_t dims[] = {kSamples, 1, kSide, kSide};
  Check(SkiffPredictorSetInput(predictor, name, SKIFF_FLOAT32, dims, 4, pixels, sizeof(pixels)));
  Check(SkiffPredictorRun(predictor));
  PrintClasses(SkiffPredictorOutput(predictor, 0));
  SkiffPredictorDestroy(predictor);
  return EXIT_SUCCESS;
}
