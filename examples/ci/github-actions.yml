# For .github/workflows/. The runner has the accelerator, msprobe and precigraph. See docs/ci.md.
name: precision
on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "0 2 * * *"
permissions:
  contents: read
jobs:
  precision:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - name: Dump one step
        run: python train.py --steps 1 --dump-path dump
      - name: Compare with the baseline
        env:
          PRECIGRAPH_URL: ${{ vars.PRECIGRAPH_URL }}
          PRECIGRAPH_TOKEN: ${{ secrets.PRECIGRAPH_TOKEN }}
          BRANCH: ${{ github.head_ref || github.ref_name }}
        run: >-
          precigraph submit "$PRECIGRAPH_URL" dump --baseline golden --wait
          --label "project=$GITHUB_REPOSITORY" --label "branch=$BRANCH" --label "commit=$GITHUB_SHA"
          -o precision --format junit,markdown,html
      - name: Show the report
        if: ${{ !cancelled() && hashFiles('precision/report.md') != '' }}
        run: cat precision/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: precision
          path: precision
