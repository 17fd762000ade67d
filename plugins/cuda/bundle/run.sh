#!/usr/bin/env bash
# Runs the tests, the real models and the benchmark on one device.
#
#   run.sh [DEVICE [BENCHMARK FLAGS...]]      DEVICE is gpu:0 unless given.
#
# It needs a python3 with NumPy, PyTorch and torchvision.
set -uo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")" || exit
device=${1:-gpu:0}
skiff=build/bin/skiff

# PyTorch's wheels bring cuDNN and cuBLAS. Where they have, both sides use those.
wheels=$(python3 -c '
import pathlib, sys
print(*(f":{lib}" for path in sys.path for lib in pathlib.Path(path).glob("nvidia/*/lib")), sep="")')
export LD_LIBRARY_PATH=$PWD/build/lib:$PWD/build/lib/tests$wheels${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:/usr/local/cuda/lib64
export PYTHONDONTWRITEBYTECODE=1

summary=()
status=0
# One part that fails does not stop the others.
part() {
  echo "== $1"
  if "${@:2}"; then summary+=("passed  $1"); else summary+=("FAILED  $1") && status=1; fi
}

# Without the device, each part would only say the same.
"$skiff" inspect examples/digits --plan --device "$device" >/dev/null || exit

# The tests always run on the CPU too.
export SKIFF_TEST_DEVICES=${device#cpu}
part "operator tests" build/bin/skiff_tests --gtest_brief=1
part "tests of copies and actors" build/bin/skiff_device_tests --gtest_brief=1
part "models" python3 check.py "$skiff" models -- --device "$device"
part "models, unoptimized" python3 check.py "$skiff" models -- --device "$device" --no-optimize
part "benchmark" python3 benchmark.py "$skiff" --device "$device" "${@:2}"
printf '%s\n' "== summary for $device" "${summary[@]}"
exit "$status"
