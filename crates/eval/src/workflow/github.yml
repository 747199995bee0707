# Regression tests of the agents' harness. Written by `tackroom init --ci`, and yours to edit.
name: tackroom

on:
  pull_request:
    paths:
      - <path>
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: tackroom-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  # Set this repository variable to the git URL of tackroom's source.
  TACKROOM_GIT_URL: ${{ vars.TACKROOM_GIT_URL }}
  TACKROOM_VERSION: <version>
  RUST_VERSION: <rust>
  # Pinned, so that a change in the results is a change in the harness.
  AGENT_PACKAGES: <agents>
  PULL_REQUEST_MAX_USD: 10
  NIGHTLY_MAX_USD: 50

jobs:
  eval:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - name: Check the settings
        env:
          MISSING_SECRETS: <missing-secrets>
        run: |
          stop() {
            echo "::error::No eval ran. $1"
            echo "No eval ran. $1" >> "$GITHUB_STEP_SUMMARY"
            exit 1
          }
          # GitHub gives no secrets to a pull request from a fork. That one is replayed.
          if [ -n "$MISSING_SECRETS" ] && [ "$GITHUB_EVENT_NAME" != pull_request ]; then
            stop "Add these secrets under Settings > Secrets and variables > Actions: $MISSING_SECRETS"
          elif [ -z "$TACKROOM_GIT_URL" ]; then
            stop "Add the variable TACKROOM_GIT_URL, the git URL of tackroom's source, under Settings > Secrets and variables > Actions."
          fi
          echo "MISSING_SECRETS=$MISSING_SECRETS" >> "$GITHUB_ENV"
          echo "TACKROOM_HOME=$RUNNER_TEMP/tackroom" >> "$GITHUB_ENV"
          echo "$RUNNER_TEMP/tackroom-install/bin" >> "$GITHUB_PATH"

      - uses: actions/checkout@v6
        with:
          # Cases and the harness to compare with come from earlier commits.
          fetch-depth: 0
          # An agent can read whatever git is left with.
          persist-credentials: false

      - id: installed
        uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/tackroom-install
          key: tackroom-${{ runner.os }}-${{ runner.arch }}-${{ env.TACKROOM_VERSION }}-${{ env.TACKROOM_GIT_URL }}

      - name: Install tackroom
        if: steps.installed.outputs.cache-hit != 'true'
        run: |
          rustup toolchain install "$RUST_VERSION" --profile minimal
          cargo "+$RUST_VERSION" install --locked --root "$RUNNER_TEMP/tackroom-install" \
            --git "$TACKROOM_GIT_URL" --tag "v$TACKROOM_VERSION" tackroom

      # Saved before any agent runs, and whatever the verdict is.
      - if: steps.installed.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/tackroom-install
          key: ${{ steps.installed.outputs.cache-primary-key }}

      - name: Install the agents
        if: env.AGENT_PACKAGES != ''
        run: |
          xargs npm install --global <<< "$AGENT_PACKAGES"
          <if-codex># codex builds its sandbox from user namespaces, which Ubuntu restricts.
          <if-codex>sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      # Install here whatever else your project's `setup` and `test` commands need.

      - name: Run the cases
        env:
          <key>
          NO_COLOR: "1"
        run: |
          if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
            # All live, since no tape shows that the model itself has changed.
            options=(--max-cost "$NIGHTLY_MAX_USD")
          elif [ -n "$MISSING_SECRETS" ]; then
            echo "This job has no key, so it only replays tapes. To run stale cases live, push the change to a branch of this repository, which needs these secrets: $MISSING_SECRETS" >> "$GITHUB_STEP_SUMMARY"
            options=(--tag smoke --replay)
          else
            # HEAD is GitHub's trial merge, and its first parent is the base.
            base=$(git rev-parse --short HEAD^1)
            options=(--tag smoke --changed --against "$base" --max-cost "$PULL_REQUEST_MAX_USD")
          fi
          reports=$TACKROOM_HOME/reports
          mkdir -p "$reports"
          tackroom eval "${options[@]}" --junit "$reports/junit.xml" \
            --html "$reports/report.html" --markdown "$reports/summary.md"

      - name: Show the report
        if: always() && env.TACKROOM_HOME != ''
        run: |
          if [ -f "$TACKROOM_HOME/reports/summary.md" ]; then
            cat "$TACKROOM_HOME/reports/summary.md"
          else
            echo "The eval made no report. The log of the step that failed says why."
          fi >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the reports and the traces
        if: always() && env.TACKROOM_HOME != ''
        uses: actions/upload-artifact@v6
        with:
          name: tackroom-${{ github.run_attempt }}
          path: |
            ${{ runner.temp }}/tackroom/reports
            ${{ runner.temp }}/tackroom/store.db*
          if-no-files-found: ignore
          retention-days: 14
