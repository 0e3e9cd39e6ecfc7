#!/usr/bin/env bash
# The GPU bundle's one script. Usage: ./run [FAMILY...]
# Every part has a time limit, and one that fails or lacks its tool does not stop the rest.
set -uo pipefail
cd "$(dirname "$(readlink -f "$0")")" || exit 1
export RECKON_TEST_DATA=$PWD/data RECKON_DATASETS=$PWD/datasets PYTHONUNBUFFERED=1

# For each family: its test suites, and the few small tests that the sanitizer can afford.
declare -A suites=(
  [bellman]='Bellman MdpSolve MdpUndiscounted MdpPolicy MdpFunction MdpPublicData'
  [kmeans]='KMeans KMeansExactness'
  [rollout]='Rollouts Mcts'
  [sampling]='Sampling PublicSampling'
  [svm]='Svm SvmReference'
)
declare -A small=(
  [bellman]='Bellman.EveryLayout* Bellman.MoreActions* MdpSolve.LongRows* MdpSolve.EvaluatingPolicies* MdpSolve.ABatch* MdpFunction.TheGridWorld*'
  [kmeans]='KMeansExactness.NearTies* KMeansExactness.Strides* KMeans.EmptyClusters*'
  [rollout]='Rollouts.ViewsMay* Mcts.FindsTheWin* Mcts.APlayerKeeps*'
  [sampling]='Sampling.GibbsCrosses* Sampling.WeightsDoNot* Sampling.ForwardSamples*'
  [svm]='Svm.KernelMatrices* Svm.APrecomputed* Svm.APreparedModel*'
)
declare -A workloads=([sampling]='weighting gibbs') # Where they are not named after the family.
readonly total_seconds=460

families=("$@")
((${#families[@]})) || mapfile -t families < <(printf '%s\n' "${!suites[@]}" | sort)
for family in "${families[@]}"; do
  [[ -v suites[$family] ]] || { echo "no family '$family'; there are: ${!suites[*]}" >&2; exit 2; }
done

summary=()
status=0

# part NAME MISSING SECONDS COMMAND...: runs COMMAND, unless MISSING says what it lacks.
part() {
  local name=$1 missing=$2 limit=$3 start=$SECONDS result
  shift 3
  ((limit > total_seconds - SECONDS)) && limit=$((total_seconds - SECONDS))
  if [[ -n $missing ]]; then
    result="skipped: $missing"
  elif ((limit < 5)); then
    result="skipped: out of time; name one family"
  else
    printf '\n== %s\n' "$name"
    timeout --kill-after=5 "$limit" "$@"
    case $? in
      0) result=passed ;;
      124 | 137) result="FAILED: over $limit s" status=1 ;;
      *) result=FAILED status=1 ;;
    esac
  fi
  summary+=("$(printf '%-26s %4d s  %s' "$name" $((SECONDS - start)) "$result")")
}

# filter PATTERNS SUFFIX: a GoogleTest filter for the CUDA instances.
filter() {
  local patterns
  read -ra patterns <<<"$1"
  printf -- '--gtest_filter='
  printf "Backends/%s$2/cuda:" "${patterns[@]}"
}

no_gpu=
bin/reckon info --json | grep -q '"devices": *\[\]' && no_gpu="no GPU"
no_sanitizer=$no_gpu
command -v compute-sanitizer >/dev/null || no_sanitizer=${no_gpu:-no compute-sanitizer}
no_torch=$no_gpu
[[ -n $no_gpu ]] || python3 -c 'import numpy, torch' 2>/dev/null || no_torch="no PyTorch"

part "machine" "" 20 bin/reckon info
part "warp and tensor primitives" "$no_gpu" 30 bin/simt_device_tests --gtest_brief=1
part "core tests" "$no_gpu" 30 bin/backend_tests --gtest_brief=1 "$(filter Core '.*')"
part "copy bandwidth" "$no_gpu" 20 bin/reckon_copy_bandwidth
for family in "${families[@]}"; do
  part "$family tests" "$no_gpu" 90 bin/backend_tests --gtest_brief=1 "$(filter "${suites[$family]}" '.*')"
  read -ra names <<<"${workloads[$family]:-$family}"
  part "$family CPU against GPU" "" 40 bin/reckon bench "${names[@]}"
done
for family in "${families[@]}"; do
  case $family in
    sampling) ;;
    rollout)
      part "match, GPU against CPU" "$no_gpu" 60 bin/reckon game match connect4 --games 40 \
        --first mcts:seconds=0.02,backend=cuda --second mcts:seconds=0.02,backend=cpu
      ;;
    *)
      part "$family against PyTorch" "$no_torch" 80 \
        python3 peers/compare_gpu.py --library lib/libreckon_peer_bridge.so "$family"
      ;;
  esac
done
for tool in memcheck racecheck; do
  for family in "${families[@]}"; do
    part "$family $tool" "$no_sanitizer" 60 compute-sanitizer --tool "$tool" --error-exitcode 1 \
      bin/backend_tests --gtest_brief=1 "$(filter "${small[$family]}" '')"
  done
done

printf '\n== summary\n'
printf '%s\n' "${summary[@]}"
exit $status
