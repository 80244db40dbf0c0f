#!/usr/bin/env bash
# usage: install-modules npm|pnpm|yarn|berry [the manager's release]
# A lock file is followed as far as the manifests allow, since some may have been cut down.
set -e
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export npm_config_cache=$scratch/npm CI=true

if [ -n "$2" ]; then (cd / && npm install --prefix /opt/reproof/javascript "$2"); fi
registry=${npm_config_registry:-$NPM_CONFIG_REGISTRY}
case $1 in
npm)
    # The lock is written whatever the project says, for the head to start from.
    options=(--package-lock=true --include=dev --engine-strict=false --loglevel=error)
    npm install "${options[@]}" 2>&1 | tee "$scratch/log"
    if [ "${PIPESTATUS[0]}" != 0 ]; then
        grep -q ERESOLVE "$scratch/log"
        npm install "${options[@]}" --legacy-peer-deps
    fi
    ;;
pnpm)
    pnpm install --no-frozen-lockfile --config.lockfile=true --config.engine-strict=false \
        --store-dir "$scratch/pnpm" --reporter=append-only
    ;;
yarn)
    yarn install --non-interactive --ignore-engines --production=false \
        --cache-folder "$scratch/yarn" --registry "${YARN_REGISTRY:-${registry:-$(npm config get registry)}}"
    ;;
berry)
    export YARN_NPM_REGISTRY_SERVER=${YARN_NPM_REGISTRY_SERVER:-${registry:-$(npm config get registry)}}
    YARN_GLOBAL_FOLDER=$scratch/yarn YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install
    ;;
esac
