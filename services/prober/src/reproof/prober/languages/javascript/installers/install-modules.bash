#!/usr/bin/env bash
# usage: install-modules DOWNLOADS npm|pnpm|yarn|berry [the manager's release]
# A lock file is followed as far as the manifests allow, since some may have been cut down.
# The packages in RESOLVE_ANEW then get the newest version in their range. Yarn does that by itself.
set -e -o pipefail
downloads=$1 manager=$2 tools=/opt/reproof/javascript
log=$(mktemp) stall_seconds=${REPROOF_STALL_SECONDS:-300}
trap 'rm -f "$log"' EXIT
export npm_config_cache=$downloads/npm CI=true

if [ -n "$3" ]; then (cd / && npm install --prefix $tools "$3"); fi
registry=${npm_config_registry:-${NPM_CONFIG_REGISTRY:-$(npm config get registry)}}
if [ "$manager" = yarn ]; then registry=${YARN_REGISTRY:-$registry}; fi
node $tools/use-registry.cjs "$registry"
# node-gyp would download the headers that Node comes with.
node_folder=$(node -p 'path.join(process.execPath, "../..")')
if [ -e "$node_folder/include/node/node.h" ]; then export npm_config_nodedir=$node_folder; fi
read -ra anew <<< "$RESOLVE_ANEW"

without_scripts=--ignore-scripts
case $manager in
npm)
    # The lock is written whatever the project says, for the head to start from.
    options=(--package-lock=true --include=dev --engine-strict=false --loglevel=http)
    install=(npm install) rebuild=(npm rebuild) update=(npm update)
    ;;
pnpm)
    options=(--config.lockfile=true --config.engine-strict=false --config.modules-cache-max-age=0)
    options+=(--config.allow-unused-patches=true --config.strict-dep-builds=false)
    options+=(--store-dir "$downloads/pnpm" --reporter=append-only)
    install=(pnpm install --no-frozen-lockfile) update=(pnpm update --recursive --no-save)
    rebuild=(pnpm rebuild --recursive --store-dir "$downloads/pnpm")
    ;;
yarn)
    options=(--non-interactive --ignore-engines --production=false)
    options+=(--cache-folder "$downloads/yarn" --registry "$registry")
    install=(yarn install) rebuild=(npm rebuild)
    ;;
berry)
    export YARN_NPM_REGISTRY_SERVER=${YARN_NPM_REGISTRY_SERVER:-$registry}
    export YARN_GLOBAL_FOLDER=$downloads/yarn YARN_ENABLE_IMMUTABLE_INSTALLS=false
    export YARN_ENABLE_HARDENED_MODE=0
    # `yarn rebuild` would also run every other script that has not yet succeeded.
    install=(yarn install) rebuild=(npm rebuild) without_scripts=--mode=skip-build
    ;;
esac

# Installs, for as long as there is progress. A script that waits for the network can hang.
try() {
    setsid "${install[@]}" "${options[@]}" > >(tee "$log") 2>&1 < /dev/null &
    local pid=$!
    while kill -0 $pid 2> /dev/null; do
        if (($(date +%s) - $(stat -c %Y "$log") > stall_seconds)); then
            kill -KILL -- -$pid
            echo "The command failed: it printed nothing for $stall_seconds s." | tee -a "$log"
        fi
        sleep 0.2
    done
    sleep 0.2 # for `tee`
    wait $pid
}

# Runs each package's install script alone. A package whose script fails is removed, so that code
# which uses it lacks a module, and does not fail in a way that could pass for a regression.
build_each() {
    find . -name package.json -path '*/node_modules/*' |
        grep -E '/node_modules/(@[^/]+/)?[^/.][^/]*/package\.json$' |
        while read -r manifest; do
            folder=${manifest%/*} && name=${folder##*/node_modules/}
            [ -e "$folder/binding.gyp" ] || grep -qsE '"(pre|post)?install" *:' "$manifest" || continue
            timeout "$stall_seconds" "${rebuild[@]}" "$name" < /dev/null && continue
            rm -rf "$folder"
            echo "$name is left out, because its install script failed." | tee -a $tools/notes
        done
}

status=0
try || status=$?
if [ $status != 0 ] && grep -q ERESOLVE "$log"; then
    options+=(--legacy-peer-deps) status=0
    try || status=$?
fi
if [ $status != 0 ]; then
    grep -qiE "command failed|ELIFECYCLE|install: Failed|couldn't be built" "$log" || exit $status
    echo "Installing again, with each package's install script run alone."
    options+=("$without_scripts")
    try
    build_each
fi
if [ "${#anew[@]}" != 0 ] && [ -n "$update" ]; then "${update[@]}" "${options[@]}" "${anew[@]}"; fi
