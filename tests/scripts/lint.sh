#!/usr/bin/env bash
# Runs every linter on the given files, or on all, and fails if any complains. Called by `dev`.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit

paths=("$@")
failed=()

# check 'PATTERN' COMMAND...: runs COMMAND on the files whose names match.
check() {
    local pattern=$1 files
    shift
    mapfile -t files < <(
        git ls-files --cached --others --exclude-standard -- "${paths[@]}" | grep -E "$pattern"
    )
    ((${#files[@]} > 0)) || return 0
    echo "lint: $* (${#files[@]} files)"
    "$@" "${files[@]}" || failed+=("$1")
}

# shellcheck disable=SC2317 # called through check
clang_tidy() {
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet 2>&1 |
        sed -E '/^[0-9]+ warnings? generated/d'
}

check '\.[ch]$' clang-format --dry-run --Werror
check '\.c$' clang_tidy
check '\.py$' ruff check --quiet
check '\.py$' ruff format --quiet --diff
check '^api/console/.*\.(js|css)$' npx --yes @biomejs/biome@2.6.11 ci --error-on-warnings
check '^tests/(abi|lab|bench|chaos|demo|fuzz)/.*\.py$|^examples/.*\.py$' mypy --no-error-summary
check '\.(ba)?sh$|^dev$|^\.ci/run$' shellcheck --external-sources
# Always on the whole manual, since renaming any file or heading can break a page.
python tests/scripts/manual.py || failed+=(manual)
python tests/scripts/structure.py || failed+=(structure)

if ((${#failed[@]} > 0)); then
    echo "lint: failed: ${failed[*]}" >&2
    exit 1
fi
