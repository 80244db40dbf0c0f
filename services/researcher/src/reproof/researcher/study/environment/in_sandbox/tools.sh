#!/usr/bin/env bash
# Installs uv, and each named Python program in an environment of its own.
set -e
cd /opt/study
python=$(command -v python3 || command -v python) || {
    echo "The image has no Python. Name one that has with --image."
    exit 1
}
unset PIP_CONSTRAINT UV_CONSTRAINT
mkdir -p bin
printf '#!/bin/sh\nexec %q "$@"\n' "$python" > tools/python
cat > tools/uv <<'UV'
#!/usr/bin/env bash
# uv, with the package indexes that pip was told to use.
for name in INDEX_URL EXTRA_INDEX_URL; do
    ours=UV_$name pips=PIP_$name
    if [ -z "${!ours}" ] && [ -n "${!pips}" ]; then export "$ours=${!pips}"; fi
done
export UV_NO_CONFIG=1 UV_NO_PROGRESS=1 UV_PYTHON_DOWNLOADS=never UV_CACHE_DIR=/var/tmp/uv-cache
exec /opt/study/tools/lib/bin/uv "$@"
UV
chmod +x tools/python tools/uv
"$python" -m pip install --quiet --disable-pip-version-check --no-cache-dir --no-compile \
    --only-binary :all: --target tools/lib uv

for tool in "$@"; do
    tools/uv venv --quiet --python "$python" "tools/$tool"
    tools/uv pip install --quiet --python "tools/$tool" "$tool"
    program=${tool/nbclient/jupyter-execute}
    ln -s "$PWD/tools/$tool/bin/$program" bin/
    # Every run starts from this snapshot, so bytecode that is written now is never compiled again.
    DVC_NO_ANALYTICS=1 "bin/$program" --help > /dev/null
done
if [ -d tools/nbclient ]; then
    printf '#!/bin/sh\nexec %s %s "$@"\n' "$PWD"/tools/{nbclient/bin/python,run_notebook.py} > bin/run-notebook
    chmod +x bin/run-notebook
fi
rm -rf /var/tmp/uv-cache
