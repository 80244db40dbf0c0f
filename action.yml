name: Reproof
description: Proves what a pull request breaks, with a test that passes on its merge base.
branding:
  icon: check-square
  color: blue

inputs:
  base:
    description: The commit that the change is for.
    default: ${{ github.event.pull_request.base.sha }}
  head:
    description: The change's commit.
    default: ${{ github.event.pull_request.head.sha }}
  fail-on:
    description: With `reproduced`, the step fails if a finding is proven.
    default: ""
  model:
    description: Also have this model review the change. It needs ANTHROPIC_API_KEY in `env`.
    default: ""
  budget:
    description: The most to spend on the model, in dollars.
    default: "5"
  findings:
    description: A file of another reviewer's claims to check. It needs a model.
    default: ""
  image:
    description: The sandbox's image. By default, one that suits the project.
    default: ""
  token:
    description: For fetching the history that a shallow checkout lacks.
    default: ${{ github.token }}

outputs:
  sarif:
    description: The path of the SARIF file, or nothing if the probe did not complete.
    value: ${{ steps.probe.outputs.sarif }}
  report:
    description: The folder with the report in each form, and the tests as patches.
    value: ${{ steps.probe.outputs.report }}
  reproduced:
    description: How many findings are proven.
    value: ${{ steps.probe.outputs.reproduced }}

# Inputs and the event's text reach the scripts only as variables, never as part of them.
runs:
  using: composite
  steps:
    - name: Fetch both sides
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        FAIL_ON: ${{ inputs.fail-on }}
        TOKEN: ${{ inputs.token }}
      run: |
        refuse() { echo "::error::$1"; exit 2; }
        for commit in "$BASE" "$HEAD"; do
          [[ $commit =~ ^[0-9a-f]{40,64}$ ]] ||
            refuse "Outside a pull request, give base and head as full commit ids."
        done
        [[ $FAIL_ON =~ ^(reproduced)?$ ]] || refuse "fail-on must be reproduced, or empty."
        shallow=$(git rev-parse --is-shallow-repository) ||
          refuse "Check the repository out before this step."
        options=(--quiet --no-tags --no-recurse-submodules)
        if [[ $shallow == true ]]; then options+=(--unshallow); fi
        if [[ $TOKEN ]]; then
          basic=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
          # The empty value drops the header that the checkout may have left.
          key="http.$GITHUB_SERVER_URL/.extraheader"
          export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0="$key" GIT_CONFIG_VALUE_0=""
          export GIT_CONFIG_KEY_1="$key" GIT_CONFIG_VALUE_1="Authorization: Basic $basic"
        fi
        GIT_TERMINAL_PROMPT=0 git fetch "${options[@]}" origin "$BASE" "$HEAD"

    - name: Install Reproof
      shell: bash
      # Not the checkout, whose files could pass for Python's own modules.
      working-directory: ${{ runner.temp }}
      run: |
        if [[ -x reproof-venv/bin/reproof ]]; then exit; fi
        if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
          echo "::error::Reproof needs Python 3.11 or later. Set it up before this step."
          exit 2
        fi
        python3 -m venv reproof-venv
        reproof-venv/bin/pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    - name: Probe
      id: probe
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        FAIL_ON: ${{ inputs.fail-on }}
        MODEL: ${{ inputs.model }}
        BUDGET: ${{ inputs.budget }}
        FINDINGS: ${{ inputs.findings }}
        IMAGE: ${{ inputs.image }}
        TITLE: ${{ github.event.pull_request.title }}
        BODY: ${{ github.event.pull_request.body }}
      run: |
        bin=$RUNNER_TEMP/reproof-venv/bin
        out=$(mktemp -d "$RUNNER_TEMP/reproof-report.XXXXXX")
        options=("--base=$BASE" "--head=$HEAD" "--budget=$BUDGET" "--out=$out")
        if [[ $MODEL ]]; then options+=("--model=$MODEL"); fi
        if [[ $FINDINGS ]]; then options+=("--findings=$FINDINGS"); fi
        if [[ $IMAGE ]]; then options+=("--image=$IMAGE"); fi
        if [[ $TITLE ]]; then
          printf '%s\n\n%s\n' "$TITLE" "$BODY" > "$out/description.txt"
          options+=("--description=$out/description.txt")
        fi

        # What the probed code prints must not be taken for commands to the runner.
        pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$pause"
        status=0
        REPROOF_HOME=${REPROOF_HOME:-$RUNNER_TEMP/reproof-home} \
          "$bin/reproof" probe "${options[@]}" 2>&1 || status=$?
        printf '\n::%s::\n' "$pause"

        echo "## Reproof" >> "$GITHUB_STEP_SUMMARY"
        reproduced=0
        if [[ ! -f $out/report.md ]]; then
          echo "There is no report. The step's log says why." >> "$GITHUB_STEP_SUMMARY"
        else
          count='import json, sys; print(len(json.load(sys.stdin.buffer)["runs"][0]["results"]))'
          reproduced=$("$bin/python" -I -c "$count" < "$out/report.sarif")
          if (( $(wc -c < "$out/report.md") < 1000000 )); then
            cat "$out/report.md"
          else
            echo "Proven findings: $reproduced. The report is too long for this page; see the log."
          fi >> "$GITHUB_STEP_SUMMARY"
        fi
        printf 'report=%s\nreproduced=%s\n' "$out" "$reproduced" >> "$GITHUB_OUTPUT"

        case $status in
          0) echo "sarif=$out/report.sarif" >> "$GITHUB_OUTPUT" ;;
          2) echo "::error::Reproof refused its input; see above."; exit 2 ;;
          *) echo "::warning::Reproof could not finish; see above." ;;
        esac
        if [[ $FAIL_ON ]] && (( reproduced > 0 )); then
          echo "::error::Proven findings: $reproduced. The job's summary has their tests."
          exit 1
        fi
