name: npamp
description: Check a project's pins, show their changes in a pull request, and open one for updates
inputs:
  task:
    description: "`check` the pins and comment on a pull request, open one to `update` them, or only `install` npamp"
    default: check
  project:
    description: The folder that has npamp.toml
    default: .
  allow-command:
    description: Whether `update` may run the commands of MCP servers, and reach private addresses
    default: "false"
  token:
    description: The token with which to comment, or to open a pull request
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        GH_TOKEN: ${{ inputs.token }}
        SOURCE: ${{ github.action_repository }}
        VERSION: ${{ github.action_ref }}
    - if: inputs.task != 'install'
      shell: bash
      working-directory: ${{ inputs.project }}
      run: bash "$GITHUB_ACTION_PATH/action/pins.sh"
      env:
        GH_TOKEN: ${{ inputs.token }}
        TASK: ${{ inputs.task }}
        PROJECT: ${{ inputs.project }}
        ALLOW_COMMAND: ${{ inputs.allow-command }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        BASE: ${{ github.event.pull_request.base.sha }}
