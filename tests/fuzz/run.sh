#!/bin/sh
# Usage: run.sh BUILD_FOLDER SECONDS TARGET... Each target's corpus grows from run to run, beside what breaks it.
set -eu
build=$(realpath "$1")
seconds=$2
shift 2
for target in "$@"; do
    corpus=$build/corpus/$target
    mkdir -p "$corpus"
    "$build/tests/fuzz/fuzzer" --target="$target" --seeds="$corpus"
    "$build/tests/fuzz/fuzzer" --target="$target" -max_total_time="$seconds" -max_len=16384 -timeout=120 \
        -print_final_stats=1 -artifact_prefix="$build/$target-" "$corpus" </dev/null
done
