#!/usr/bin/env bash
# Packs BUILD/gpu-bundle.tar.gz, from a finished build and the folder of real models.
#
#   pack.sh BUILD SHARED
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
root=$here/../../..
build=$1
shared=$2
bundle=$build/gpu-bundle

MODELS=(ocr_cls_v2 ocr_det_ppocrv4 ocr_rec_ppocrv4)
# The other machine has these, and its own must be the ones that its driver and its Python load.
ITS_OWN='^(libc|libm|libdl|librt|libpthread|libgcc_s|libstdc\+\+|libz|libcudnn|libcublasLt)\.so'
MOST_BYTES=50000000

rm -rf "$bundle" "$bundle.tar.gz"
# Laid out as a checkout is, since the tests find their plug-ins from its root.
bin=$bundle/build/bin
lib=$bundle/build/lib
mkdir -p "$bin" "$lib" "$bundle"/{models,examples}
cp "$build"/bin/{skiff,skiff_tests,skiff_device_tests} "$bin"
cp -r "$build"/lib/{skiff,tests} "$lib"
rm -f "$lib/skiff/mpi.so" # It would need all of Open MPI. Its tests skip themselves.
ldd "$bin"/* "$lib"/skiff/*.so | awk '$2 == "=>" { print $1, $3 }' | sort -u |
  while read -r name path; do
    [[ $name =~ $ITS_OWN ]] || cp --dereference "$path" "$lib/$name"
  done
strip --strip-unneeded "$bin"/* "$lib"/{libskiff,skiff/*,tests/*}.so

cp "$here"/{run.sh,benchmark.py,export.py} "$shared/tools/check.py" "$bundle"
cp "$root/README.md" "$bundle"
cp -r "$root/examples/digits" "$bundle/examples"
for model in "${MODELS[@]}"; do
  cp -r --dereference --no-preserve=mode "$shared/models/$model" "$bundle/models"
done

tar --create --gzip --directory "$build" --file "$bundle.tar.gz" gpu-bundle
rm -r "$bundle"
bytes=$(stat --format=%s "$bundle.tar.gz")
echo "$bundle.tar.gz: $((bytes / 1000000)) MB"
if ((bytes >= MOST_BYTES)); then
  echo "That is more than a bundle may have." >&2
  exit 1
fi
