name: Robustness gate

# A pull request can read its own caches and the default branch's, but no other pull request's.
# So each push to the default branch stores the base model's results, for all of them.
on:
  pull_request:
  push:
    branches: [main] # the default branch

permissions:
  contents: read

env:
  TEXTSIEGE: ./tools/textsiege # anything that pip installs: a clone, a wheel or a git+https URL
  BASE_MODEL: models/production # a folder or a hub name
  NEW_MODEL: models/candidate
  DATA: data/test.csv
  # The label that a filter or a guard flags. The gate is then on recall under attack and on false
  # positives, where accuracy would mostly count the harmless texts. For another classifier, "".
  POSITIVE: spam

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install "$TEXTSIEGE"
      # A checkpoint's results are stored under the hashes of its files and of the data.
      - uses: actions/cache@v5
        with:
          path: |
            runs
            ~/.cache/huggingface
          key: textsiege-${{ github.sha }}
          restore-keys: textsiege-
      - name: Attack the base model, and in a pull request the new one
        run: |
          options=(--data "$DATA" --attack textfooler --attack deepwordbug --sample 1000)
          if [ -n "$POSITIVE" ]; then
            options+=(--set task.kind=detection --set "task.positive=$POSITIVE")
          fi
          textsiege run --model "$BASE_MODEL" "${options[@]}" --out runs/base
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            textsiege run --model "$NEW_MODEL" "${options[@]}" --out runs/new
          fi
      - name: Compare
        if: github.event_name == 'pull_request'
        shell: bash # named, so that a failure in a pipe fails the step
        run: textsiege compare runs/base runs/new --junit gate.xml | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: robustness
          path: |
            gate.xml
            runs/*/report
