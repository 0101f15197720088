name: deploy

on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
  push:
    branches: [main]

permissions:
  contents: read

concurrency: deploy-${{ github.event.number || github.ref }}

env:
  # A real pipeline builds the API's image first, and passes its tag here.
  TAG: 1.30.4-alpine
  PR: ${{ github.event.number }}

jobs:
  review:
    if: github.event_name == 'pull_request' && github.event.action != 'closed'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
        with:
          archive: ${{ vars.PLANRUN_ARCHIVE }}
          kubeconfig: ${{ secrets.PROD_READER_KUBECONFIG }}
      - run: planrun validate --env prod --input "tag=$TAG"
      # Status 3 means that there are differences.
      - run: planrun up --env prod --input "tag=$TAG" --dry-run --read-only -o markdown >review.md || [ $? = 3 ]
      # A dry run that fails has a report too, which must replace the last commit's.
      - if: ${{ !cancelled() && hashFiles('review.md') != '' }}
        run: gh pr comment "$PR" --body-file review.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}

  preview:
    if: github.event_name == 'pull_request' && github.event.action != 'closed'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
        with:
          archive: ${{ vars.PLANRUN_ARCHIVE }}
          kubeconfig: ${{ secrets.DEV_KUBECONFIG }}
      - run: planrun up --env preview --input "pr=$PR" --input "tag=$TAG"

  teardown:
    if: github.event.action == 'closed'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
        with:
          archive: ${{ vars.PLANRUN_ARCHIVE }}
          kubeconfig: ${{ secrets.DEV_KUBECONFIG }}
      - run: planrun down --env preview --input "pr=$PR"
      - run: planrun unprotect @db --env preview --input "pr=$PR"
      - run: planrun purge --env preview --input "pr=$PR"

  staging:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
        with:
          archive: ${{ vars.PLANRUN_ARCHIVE }}
          kubeconfig: ${{ secrets.DEV_KUBECONFIG }}
      - run: planrun up --env staging --input "tag=$TAG"

  plan:
    needs: staging
    runs-on: ubuntu-latest
    environment: production-plan
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
        with:
          archive: ${{ vars.PLANRUN_ARCHIVE }}
          kubeconfig: ${{ secrets.PROD_KUBECONFIG }}
      - run: planrun up --env prod --input "tag=$TAG" --dry-run --out prod.plan -o markdown >>"$GITHUB_STEP_SUMMARY" || [ $? = 3 ]
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
          PLANRUN_PLAN_KEY: ${{ secrets.PLANRUN_PLAN_KEY }}
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: prod.plan

  # Give this environment required reviewers: they approve the plan in the summary above.
  apply:
    needs: plan
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
        with:
          archive: ${{ vars.PLANRUN_ARCHIVE }}
          kubeconfig: ${{ secrets.PROD_KUBECONFIG }}
      - uses: actions/download-artifact@v5
        with:
          name: plan
      - run: planrun apply prod.plan
        env:
          PLANRUN_PLAN_KEY: ${{ secrets.PLANRUN_PLAN_KEY }}
