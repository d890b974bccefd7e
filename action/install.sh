#!/usr/bin/env bash
# Puts npamp on the path of the job's later steps: the release VERSION of SOURCE, or else a build of this checkout.
set -euo pipefail

# A pull request could have a .cargo/config.toml or a rust-toolchain.toml that runs anything.
cd "$(dirname "$0")/.."
command -v npamp >/dev/null && exit

declare -r root=$RUNNER_TEMP/npamp
mkdir -p "$root/bin"
if [[ $VERSION == v[0-9]*.*.* ]]; then
    declare -r archive=npamp-$RUNNER_OS-$RUNNER_ARCH.tar.gz
    cd "$root/bin"
    gh release download "$VERSION" --repo "$SOURCE" --pattern "$archive"
    gh attestation verify "$archive" --repo "$SOURCE" --source-ref "refs/tags/$VERSION"
    tar -xzf "$archive"
else
    env -u GH_TOKEN cargo install --locked --path crates/npamp-cli --root "$root"
fi
echo "$root/bin" >>"$GITHUB_PATH"
