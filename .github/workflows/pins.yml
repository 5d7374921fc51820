name: Refresh the engine pins

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

jobs:
  pins:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Ask GitHub for the current hashes
        shell: bash
        run: python dev.py pins | tee "$RUNNER_TEMP/changes.txt"
      - name: Open a pull request if any changed
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git diff --quiet && exit 0
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git switch -C engine-pins
          git commit -am "Refresh the engine pins"
          git push --force origin engine-pins
          if [ -z "$(gh pr list --head engine-pins --json number --jq '.[].number')" ]; then
            gh pr create --head engine-pins --title "Refresh the engine pins" \
              --body-file "$RUNNER_TEMP/changes.txt"
          else
            gh pr edit engine-pins --body-file "$RUNNER_TEMP/changes.txt"
          fi
