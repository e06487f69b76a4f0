name: toprope
description: Runs a pull request's gates and cross-run afresh under the target branch's policy, and gives the verdict.
branding:
  icon: anchor
  color: green

inputs:
  job:
    description: run (only runs the change, with no token), decide (on workflow_run, runs none of it) or both.
    default: both
  status:
    description: The name of the commit status that the job decide sets. Empty means toprope/TARGET.
    default: ""
  claim:
    description: What the change is (fix, feature or refactor). A fix or a feature needs a witness.
    default: ""
  full:
    description: Run every corner of the cross-run whole. With false, only what the change does not imply is run.
    default: "true"
  cover:
    description: Find the changed lines that no test runs.
    default: "false"
  artifact:
    description: The name under which the page and the other reports are uploaded. Empty uploads none.
    default: toprope
  working-directory:
    description: Where the repository is checked out.
    default: .
  token:
    description: Reads reviews and runs, and sets the status. The job run is not given it.
    default: ${{ github.token }}

outputs:
  verdict:
    description: ready, not_ready, blocked or needs_human.
    value: ${{ steps.verify.outputs.verdict }}
  base:
    description: The commit that set the exam.
    value: ${{ steps.verify.outputs.base }}
  reports:
    description: The folder that holds verdict.json, page.html, summary.md, toprope.sarif, junit.xml and code-quality.json.
    value: ${{ steps.verify.outputs.reports }}

runs:
  using: composite
  steps:
    # Not from the checkout, where the change's files could stand in for pip or venv. The job's PATH stays as it is.
    - name: Install toprope
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        unset PYTHONPATH
        export checkout=$PWD PIP_CONSTRAINT=scripts/action-constraints.txt
        models=${TOPROPE_VERIFIER:-}${TOPROPE_WITNESS:-}
        # shellcheck source=/dev/null
        . scripts/environment.sh
        environment "$RUNNER_TEMP/toprope-environment" "$PWD${models:+[models]}"

    # A fetch that fails is not the end: the next step says what is missing and how to get it.
    - name: Fetch the target branch
      if: ${{ inputs.job != 'decide' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        TARGET: ${{ github.event.pull_request.base.ref }}
        QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
      run: |
        [ "$(git rev-parse --is-shallow-repository)" = true ] || exit 0
        here=$(git rev-parse HEAD)
        if [ -n "$QUEUE_BASE" ]; then
          git fetch --quiet --no-tags --depth=1 origin "$QUEUE_BASE" || true
        elif [ "$here" = "$HEAD_SHA" ]; then
          git fetch --quiet --no-tags --unshallow origin "$here" "+refs/heads/$TARGET:refs/remotes/origin/$TARGET" || true
        else
          git fetch --quiet --no-tags --deepen=1 origin "$here" || true
        fi

    - name: Verify
      id: verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        TOPROPE_GITHUB_TOKEN: ${{ inputs.job != 'run' && inputs.token || '' }}
        TOPROPE_JOB: ${{ inputs.job }}
        TOPROPE_RESULT: ${{ inputs.artifact || 'toprope' }}-result
        TOPROPE_STATUS: ${{ inputs.status }}
        TOPROPE_CLAIM: ${{ inputs.claim }}
        TOPROPE_FULL: ${{ inputs.full }}
        TOPROPE_COVER: ${{ inputs.cover }}
      run: |
        case "$TOPROPE_FULL/$TOPROPE_COVER" in
          true/true) options=(--full --cover) ;;
          true/false) options=(--full) ;;
          false/true) options=(--no-full --cover) ;;
          false/false) options=(--no-full) ;;
          *) echo "::error::The inputs full and cover take true or false."; exit 2 ;;
        esac
        [ -z "$TOPROPE_CLAIM" ] || options+=("--claim=$TOPROPE_CLAIM")
        reports=$(mktemp -d "$RUNNER_TEMP/toprope-reports.XXXXXX")
        case "$TOPROPE_JOB" in
          both) options+=(--reports "$reports") ;;
          run) options+=(--export "$RUNNER_TEMP/toprope-result/result.json") ;;
          decide) options+=(--reports "$reports" "--with-artifact=$TOPROPE_RESULT" "--status=$TOPROPE_STATUS") ;;
          *) echo "::error::The input job takes run, decide or both."; exit 2 ;;
        esac
        # With -I, neither the checkout nor PYTHONPATH can stand in for toprope.
        "$RUNNER_TEMP/toprope-environment/bin/python" -I -m toprope pull-request "${options[@]}"

    - name: Upload the result
      if: ${{ inputs.job == 'run' }}
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ inputs.artifact || 'toprope' }}-result
        path: ${{ runner.temp }}/toprope-result/result.json
        overwrite: true

    - name: Upload the page
      if: ${{ !cancelled() && inputs.artifact != '' && steps.verify.outputs.reports != '' }}
      continue-on-error: true # the verdict decides the job, not a full artifact store
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.verify.outputs.reports }}
        overwrite: true
