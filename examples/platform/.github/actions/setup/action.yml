name: Set up planrun
description: Installs planrun, nickel and sops, and writes the kubeconfig.
inputs:
  archive:
    description: The URL of the linux-amd64 archive that `make dist` builds.
    required: true
  kubeconfig:
    description: The text of a kubeconfig.
    required: true
runs:
  using: composite
  steps:
    - shell: bash
      env:
        ARCHIVE: ${{ inputs.archive }}
        CONFIG: ${{ inputs.kubeconfig }}
      run: |
        mkdir "$RUNNER_TEMP/tools"
        curl --fail --silent --show-error --location "$ARCHIVE" | tar -xz --strip-components 1 -C "$RUNNER_TEMP/tools"
        GOBIN=$RUNNER_TEMP/tools go install github.com/getsops/sops/v3/cmd/sops@v3.13.1
        echo "$RUNNER_TEMP/tools" >>"$GITHUB_PATH"
        (umask 077 && printenv CONFIG >"$RUNNER_TEMP/kubeconfig")
        echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"
