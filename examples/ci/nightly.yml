# A job for GitHub Actions: copy it to .github/workflows/, and commit the task file that it names.
# In the repository's settings, let Actions create pull requests, and set the variable
# COPPICE_SOURCE to the git URL of Coppice.
name: Nightly job

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: coppice-nightly

jobs:
  coppice:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false # agents can read the git folder
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - name: Install Coppice and its sandbox
        env:
          SOURCE: ${{ vars.COPPICE_SOURCE }}
        run: |
          git clone "$SOURCE" "$RUNNER_TEMP/coppice"
          go install -C "$RUNNER_TEMP/coppice" ./cmd/coppice
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Let git commit and push
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git config --global user.name "github-actions[bot]"
          git config --global user.email "41898282+github-actions[bot]@users.noreply.github.com"
          gh auth setup-git
      - name: Run the job
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ github.token }}
        run: |
          coppice run -f resolve-todos.yaml --ci --out "$RUNNER_TEMP/results" \
            --gate 'go test ./...' --remote origin --land pr --budget-usd 3 --timeout 45m
      - name: Keep the logs and any unlanded work
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: coppice
          path: ${{ runner.temp }}/results
